// What release 0.1.0 stored must open whole, and go on to the same future. stored/make.sh made these directories.
#include <fmt/format.h>

#include <fstream>

#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::stored_test {
namespace {

/// A copy of the release's runs and sweeps, and commands that run within it.
struct Release {
  Release() { fs::copy(LOCKSTEP_SOURCE "/tests/stored/format-1", folder / "", fs::copy_options::recursive); }

  [[nodiscard]] Outcome run(const std::string& command, const std::string& environment = "") const {
    return lockstep(command, fmt::format("cd '{}' && {} exec", folder / "", environment));
  }

  Folder folder;
};

TEST_CASE("each command prints for a stored run or sweep what the release printed") {
  const Release release;
  std::ifstream expected(release.folder / "expected");
  int commands = 0;
  for (std::string digest, command; expected >> digest && std::getline(expected, command); ++commands) {
    const Outcome outcome = release.run(command);
    CAPTURE(command, outcome.err);
    REQUIRE(outcome.status == 0);
    const std::string printed = command.ends_with("out.npy") ? read_file(release.folder / "out.npy") : outcome.out;
    if (digest != "-") CHECK(fmt::format("{:016x}", engine::hash_text(printed)) == digest);
  }
  CHECK(commands == 80);
}

TEST_CASE("a new run writes the logs that the release wrote") {
  const Release release;
  const auto [stored, command] = GENERATE(table<std::string, std::string>({
      {"town", "run pinned-town --ticks 20"},
      {"country", "run pinned-country --ticks 20 --seed 5 --workers 3"},
      {"loaded", "run pinned-town --ticks 20 --load walker=walkers.csv"},
      {"ecosystem", "run ecosystem --set creatures=40 --ticks 20"},
  }));
  REQUIRE(release.run(command + " --out new").status == 0);
  for (const std::string log : {"/hashes", "/series", "/events"})
    CHECK(read_file(release.folder / "new" + log) == read_file(release.folder / stored + log));
}

TEST_CASE("a bundled model's stored run goes on as a new one would") {
  const Release release;
  REQUIRE(release.run("run ecosystem --set creatures=40 --ticks 30 --out new").status == 0);
  CHECK(release.run("export ecosystem creature").out == release.run("export new creature --tick 20").out);
  REQUIRE(release.run("resume ecosystem --ticks 30").status == 0);
  for (const std::string log : {"/hashes", "/series", "/events"})
    CHECK(read_file(release.folder / "new" + log) == read_file(release.folder / "ecosystem" + log));
}

}  // namespace
}  // namespace lockstep::test::stored_test
