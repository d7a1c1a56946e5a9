// What release 0.1.0 stored must open whole, and go on to the same future. stored/make.sh made these directories.
#include <fmt/format.h>

#include <fstream>

#include "record/json_file.hpp"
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

TEST_CASE("a run that met one of the release's faults goes on correctly from its last checkpoint") {
  const Release release;
  const std::string run = GENERATE("corrected-0", "corrected-1", "corrected-2");
  const bool was_killed = GENERATE(false, true);
  const std::string hashes = read_file(release.folder / run + "/hashes");
  if (was_killed) fs::remove(release.folder / run + "/checkpoints/000000000400");
  const Outcome resumed = release.run("resume --json --ticks 480 " + run);
  REQUIRE(resumed.status == 0);
  CHECK_THAT(resumed.err, says("met a fault of release 0.1.0"));
  CHECK(read_file(release.folder / run + (was_killed ? "/hashes.0.1.0" : "/hashes")).starts_with(hashes));
  // The release had counted 15 days by tick 350, and 17 by tick 400: one too many.
  if (run == "corrected-0") CHECK(resumed.json("days") == "20");
  CHECK(release.run("resume --ticks 490 " + run).err.empty());
}

TEST_CASE("a sweep that has no digest of its code goes on only if its finished runs repeat") {
  const Release release;
  const fs::path file = release.folder / "half-sweep/sweep.json";
  record::Json json;
  record::read_json_file(file, [&](const record::Json& stored) { json = stored; });
  json["first_seed"] = 99;  // Its runs now give other hashes, as they would with other code.
  record::write_json_file(file, json);
  const std::string before = read_file(file) + read_file(release.folder / "half-sweep/outcomes");
  const Outcome refused = release.run("resume half-sweep");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says("now gives another hash"));
  CHECK(read_file(file) + read_file(release.folder / "half-sweep/outcomes") == before);
}

TEST_CASE("the bundled models' code is what stored runs say it is") {
  // A change to any of these makes `resume` refuse the runs of earlier releases.
  const auto [model, digest] = GENERATE(table<std::string, std::string>({
      {"ecosystem", "bd93d7ec4cc6e31ca33f6bda92b2ebff"},
      {"epidemic", "d3336b6282a791e9eb57c9ba4fcfa748"},
      {"flocking", "ec6ab5db4281b44275fc31901899b9b7"},
      {"life", "0923ba71d90499a688746b6c641fd714"},
      {"schelling", "c06daf779acad53b6cfc6d207bbfc859"},
      {"wolf-sheep", "5e36140309ac720e78b92ff8d2c420c4"},
  }));
  const Folder folder;
  succeed(fmt::format("run {} --ticks 0 --out {}", model, folder / "run"));
  CHECK_THAT(read_file(folder / "run/manifest.json"), says("source code with digest " + digest));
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
