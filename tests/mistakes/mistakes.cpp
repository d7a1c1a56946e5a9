// Each of these is a mistake that a modeller makes. mistakes.sh checks what the compiler says.
#include <lockstep/lockstep.hpp>
#include <string>

using namespace lockstep;

struct Height {
  double height;
};
struct Age {
  int years;
};
struct Linked {
  Height* other;
};
using Tall = Presence<"tall">;
using Tree = Table<"tree", Height, Age, Tall>;

LOCKSTEP_MODEL("mistake", "") {
#if defined(WRITES_THROUGH_CONST)
  model.system<[](const Height& tree) { tree.height = 1; }>("s");
#elif defined(JOINS_THROUGH_CONST)
  model.system<[](const Tall& tall) { tall.join(); }>("s");
#elif defined(READS_WHAT_IT_DID_NOT_NAME)
  model.system<[](Near<Tree, Height> others) { static_cast<void>(others[0].get<Age>()); }>("s");
#elif defined(POINTER_IN_COMPONENT)
  model.table<Table<"vine", Linked>>();
#elif defined(POINTER_IN_PARAMETER)
  model.system<[](Linked&) {}>("s");
#elif defined(UNKNOWN_PARAMETER)
  model.system<[](Height&, std::string&) {}>("s");
#elif defined(BARE_NUMBER)
  model.system<[](Height&, double) {}>("s");
#elif defined(RETURNS_A_VALUE)
  model.system<[](const Height& tree) { return tree.height; }>("s");
#elif defined(STEP_WITHOUT_OFFSET)
  static constexpr auto step = [](Age& total, const Height&) { ++total.years; };
  model.system<[](Age& age, Fold<Tree, step> fold) { age.years = fold.years; }>("s");
#elif defined(STEP_WITH_SELF)
  static constexpr auto step = [](Age&, Offset<float>, const Self&) {};
  model.system<[](Fold<Tree, step>) {}>("s");
#elif defined(STEP_WRITES_NEIGHBOUR)
  static constexpr auto step = [](Age&, Offset<float>, Height&) {};
  model.system<[](Fold<Tree, step>) {}>("s");
#else
  model.table<Tree>();
#endif
}
