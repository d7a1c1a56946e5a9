#include <lockstep/lockstep.hpp>

struct Height {
  double height;
};

void grow(Height& tree, lockstep::Random random) { tree.height += random.uniform(); }

LOCKSTEP_MODEL("forest", "A million trees grow") {
  model.table<lockstep::Table<"tree", Height>>(1'000'000);
  model.system<grow>("grow");
}
