// What the real executable does with a model that breaks the rules, in one process and on workers.
#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/processes.hpp"

namespace lockstep::test::misbehaviour_test {
namespace {

const std::vector<std::string> placings{" --threads 1", " --threads 2", " --workers 3"};

#ifndef LOCKSTEP_TESTS_SANITIZED
TEST_CASE("a run refuses a system or generator that changes a static variable, and allows a static constant") {
  const std::string placing = GENERATE(from_range(placings));
  const Outcome counted = lockstep("run static-counter --set tick=9" + placing);
  CHECK(counted.status == 1);
  CHECK_THAT(counted.err, says("tick 9, system ") && says("count_statically") && says("changes a static or global"));
  CHECK_THAT(lockstep("run static-generator --ticks 0" + placing).err,
             says("tick 0, a table's generator: it changes a static"));
  CHECK(lockstep("run static-constant" + placing).status == 0);
}

TEST_CASE("verify names the system that changes a static variable") {
  const Outcome outcome = lockstep("verify static-counter --set tick=5");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, says("tick 5, system count_statically: it changes a static or global variable"));
}

TEST_CASE("a stack overflow names its tick and system") {
  const std::string placing = GENERATE(from_range(placings));
  const Outcome outcome = lockstep("run recursing --set things=400000 --set entity=399999 --set tick=2" + placing);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says("tick 2, system overflow: it crashed with SIGSEGV") && says("stack overflow"));
}
#endif

TEST_CASE("a change of the rounding mode is refused") {
  CHECK_THAT(lockstep("run rounding" + GENERATE(from_range(placings))).err, says("does not round to nearest"));
}

TEST_CASE("an error reads the same in one process and on any workers, and the run keeps the ticks before it") {
  const Folder folder;
  const Outcome alone = lockstep("run reversed --threads 1 --simd none");
  CHECK_THAT(alone.err, says("error: tick 7, system draw: thing ") && says(": between(low, high) needs low <= high"));
  const Outcome other = lockstep("run reversed --out " + folder / "run" + GENERATE(from_range(placings)));
  CHECK(other.status == 1);
  CHECK(other.err == alone.err);
  CHECK(std::ranges::count(succeed("export " + folder / "run hashes").out, '\n') == 8);
}

TEST_CASE("of two joins to one OneOf the last wins, and verify says so") {
  CHECK(succeed("run undecided --json").json("well") == "10");
  CHECK_THAT(succeed("verify undecided --workers 0").out,
             says("note: tick 1, system heal: patient 0 joins dead and then well before one commit"));
  CHECK_THAT(succeed("verify epidemic --set people=300 --workers 0").out, !says("note:"));
}

TEST_CASE("a measure with no value is missing in every output") {
  const Folder folder;
  const Outcome run = succeed("run undecided --json --out " + folder / "run" + GENERATE(from_range(placings)));
  CHECK_THAT(run.out, says(R"("youngest_dead":null,"patients":null)"));
  CHECK_THAT(succeed("resume --json --workers 2 " + folder / "run").out,
             says(R"("well":10,"youngest_dead":null,"patients":null)"));
  CHECK_THAT(succeed("resume --ticks 4 " + folder / "run").out,
             says("youngest_dead     missing\n  patients          10\n"));
  CHECK(succeed("export " + folder / "run series").out ==
        "tick,patient,dead,well,youngest_dead,patients\n0,10,0,0,,10\n1,10,0,10,,\n2,10,0,10,,10\n3,10,0,10,,\n4,10,0,"
        "10,,10\n");
  CHECK_THAT(succeed("sweep undecided --every 1").out, says("\n0,1,1,10,0,10,,,,\n0,1,2,10,0,10,,10,,\n"));
}

}  // namespace
}  // namespace lockstep::test::misbehaviour_test
