// The default size of cells, and searches of two radii.
#include "record/json_file.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::cell_size_test {
namespace {

struct Spot {
  float x, y;
};
struct Square {
  i32 x, y;
};
struct Met {
  u32 near, far;
};
using Bug = Table<"bug", Spot, Met>;
using Tile = Table<"tile", Square, Met>;

void scatter(Spot& spot, Random random) { spot = {random.uniform(0.F, 100.F), random.uniform(0.F, 100.F)}; }
template <class Table, u32 Met::* Count>
void count(Met& met, Near<Table> others) {
  met.*Count = static_cast<u32>(others.size());
}

auto bugs(u64 number, double near, double far, u64 every) {
  return [=](Model& model) {
    model.space<Spot>({.width = 100, .height = 100});
    model.table<Bug, scatter>(number);
    model.system<count<Bug, &Met::near>>("near").within(near);
    model.system<count<Bug, &Met::far>>("far").within(far).every(every);
  };
}

double cell_of(const std::function<void(Model&)>& define, double stored = 0) {
  return engine::Schema({"test", "", define}, {.cell_size = stored}).spaces.front().cell_size;
}

TEST_CASE("cells suit the narrowest search, unless they would be nearly empty or a wide search would pay") {
  CHECK(cell_of(bugs(40'000, 1, 10, 1)) == 1);
  CHECK(cell_of(bugs(40'000, 2, 2.5, 1)) == 2.5);
  CHECK(cell_of(bugs(400, 1, 10, 1)) == 5);
  CHECK(cell_of(bugs(4, 1, 10, 1)) == 10);
  CHECK(cell_of(bugs(40'000, 0.1, 32, 1)) == 2);
  CHECK(cell_of(bugs(40'000, 1, 32, 100)) == 1);
  CHECK(cell_of(bugs(0, 1, 32, 1)) == 8);
  CHECK(cell_of(bugs(40'000, 1, 10, 1), 7) == 7);
  CHECK(cell_of(bugs(40'000, 1, 10, 1), engine::Settings::widest_cells) == 10);
  CHECK(cell_of([](Model& model) {
          model.space<Square>({.width = 100, .height = 100});
          model.lattice<Tile>();
          model.system<count<Tile, &Met::far>>("far").within(9);
        }) == 1);
}

TEST_CASE("a wide search that is seldom due gets a wide halo, though a narrow one is still current") {
  const Numbers expected = World(bugs(1500, 1, 12, 3)).step(3).column("bug", "far");
  CHECK(std::ranges::min(expected) > 30);
  under_each_layout([&](const Layout& layout) {
    CHECK(World(bugs(1500, 1, 12, 3), layout).step(3).column("bug", "far") == expected);
  });
}

TEST_CASE("a sweep of release 0.1.0 goes on with cells as wide as the largest radius") {
  const Folder folder;
  const std::string sweep = "sweep two-radii --ticks 3 --out " + folder / "old";
  succeed(sweep);
  const std::string narrow = read_file(folder / "old/results.csv");
  record::Json json;
  record::read_json_file(folder / "old/sweep.json", [&](const record::Json& stored) { json = stored; });
  json.erase("cell_size");
  const std::string widest = succeed("run two-radii --ticks 3 --set cell=10 --json").json("hash");
  CHECK_THAT(narrow, !says(widest));
  for (const std::string& command : {sweep, "resume " + folder / "old"}) {
    record::write_json_file(folder / "old/sweep.json", json);
    std::filesystem::remove(folder / "old/outcomes");
    succeed(command);
    CHECK_THAT(read_file(folder / "old/results.csv"), says(widest));
  }
}

}  // namespace
}  // namespace lockstep::test::cell_size_test
