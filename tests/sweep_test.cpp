#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <csignal>
#include <map>

#include "tests/support/catch.hpp"
#include "tests/support/processes.hpp"

namespace lockstep::test::sweep_test {
namespace {

using Row = std::map<std::string, std::string>;

/// A comma within quotes, which only the last column has, cuts that column short.
std::vector<Row> rows_of(const std::string& csv) {
  std::vector<std::string> lines;
  std::vector<std::string> header;
  std::vector<Row> rows;
  for (const std::string& line : boost::split(lines, boost::trim_copy(csv), boost::is_any_of("\n"))) {
    std::vector<std::string> cells;
    boost::split(cells, line, boost::is_any_of(","));
    if (header.empty()) {
      header = cells;
      continue;
    }
    Row& row = rows.emplace_back();
    for (std::size_t column = 0; column < header.size(); ++column) row[header[column]] = cells.at(column);
  }
  return rows;
}

std::vector<std::string> column_of(const std::string& csv, const std::string& name) {
  std::vector<std::string> values;
  for (const Row& row : rows_of(csv)) values.push_back(row.at(name));
  return values;
}

using Texts = std::vector<std::string>;

TEST_CASE("every row of a sweep is what run gives") {
  const std::string world = "wolf-sheep --set width=20 --set wolves=20 --ticks 9";
  const std::vector<Row> rows =
      rows_of(succeed("sweep " + world + " --vary sheep=1e2,30 --vary grown=0.1:0.3:0.1 --seed 5 --seeds 2").out);
  REQUIRE(rows.size() == 12);
  for (std::size_t run = 0; run < rows.size(); ++run) {
    const Row& row = rows[run];
    CHECK(row.at("set_sheep") == (run < 6 ? "100" : "30"));
    CHECK(row.at("set_grown") == Texts{"0.1", "0.2", "0.3"}[run / 2 % 3]);
    CHECK(row.at("seed") == std::to_string(5 + run % 2));
    const Outcome alone = succeed(fmt::format("run {} --json --set sheep={} --set grown={} --seed {}", world,
                                              row.at("set_sheep"), row.at("set_grown"), row.at("seed")));
    for (const char* key : {"hash", "sheep", "wolf", "grown"}) CHECK(row.at(key) == alone.json(key));
  }
}

TEST_CASE("a sweep writes rows at chosen ticks, and the hash at the last") {
  const std::string csv = succeed("sweep herald --ticks 7 --every 3 --at 1").out;
  CHECK(column_of(csv, "tick") == Texts{"0", "1", "3", "6", "7"});
  CHECK(column_of(csv, "hash") == Texts{"", "", "", "", succeed("run herald --ticks 7 --json").json("hash")});
}

TEST_CASE("a sweep's loaded tables are checked against each setting's own space") {
  const Folder folder;
  const std::string load = " --ticks 3 --load cell=" + folder.write("cells.csv", "x,y,alive\n4,1,1\n5,1,1\n6,1,1\n");
  const Outcome swept = lockstep("sweep life --set height=9 --vary width=9,5,12 --workers 1" + load);
  CHECK(swept.status == 1);
  CHECK(column_of(swept.out, "alive") == Texts{"3", "", "3"});
  CHECK(column_of(swept.out, "cell") == Texts{"81", "", "108"});
  CHECK_THAT(swept.out, says("line 3, column 1 (x): 5 is outside the space"));
  const Outcome reordered = lockstep("sweep life --set height=9 --vary width=5,12,9 --workers 2" + load);
  CHECK(reordered.status == 1);
  const Texts hashes = column_of(swept.out, "hash");
  CHECK(column_of(reordered.out, "hash") == Texts{"", hashes[2], hashes[0]});
  CHECK(lockstep("sweep life --set height=9 --vary width=5,4" + load).status == 2);
}

TEST_CASE("a range of whole numbers is exact") {
  const auto values = [](const std::string& range) {
    return column_of(succeed("sweep herald --ticks 0 --vary entity=" + range).out, "entity");
  };
  CHECK(values("9007199254740993:9007199254740995") ==
        Texts{"9007199254740993", "9007199254740994", "9007199254740995"});
  CHECK(values("18446744073709551615:0:-9223372036854775807") ==
        Texts{"18446744073709551615", "9223372036854775808", "1"});
  CHECK(values("1e3:2.5e3:1e3") == Texts{"1000", "2000"});
}

TEST_CASE("a run that crashes or fails loses no other") {
  const auto [model, reason] =
      GENERATE(table<std::string, std::string>({{"crashing", "tick 7, system crash: it crashed with SIGSEGV"},
                                                {"lost", "its position is not a finite number"}}));
  const Outcome swept = lockstep("sweep " + model + " --vary tick=20,7,30 --seeds 2");
  CHECK(swept.status == 1);
  CHECK(column_of(swept.out, "thing") == Texts{"500", "500", "", "", "500", "500"});
  CHECK_THAT(swept.out, says(reason));
  CHECK_THAT(swept.err, says("2 of 6 runs failed") && says("--set tick=7 --seed 2"));
}

TEST_CASE("a corner that the model rejects is a failed row whose words stay text, and columns may differ by setting") {
  const Outcome swept = lockstep("sweep hostile --vary a=0,1 --vary b=0,1");
  CHECK_THAT(swept.out, says("\n3,1,1,1,,,,\"'=1+1, <i>\"\"so\"\"</i>\"\n"));
  CHECK(column_of(succeed("sweep hostile --vary more=false,true").out, "other") == Texts{"", "3"});
}

TEST_CASE("a mistake in a sweep is refused before any run") {
  const auto [options, message] = GENERATE(table<std::string, std::string>({
      {"--vary transmision=0.1,0.2", "did you mean 'transmission'?"},
      {"--vary transmission=0.5,1.5", "transmission is 1.5, but must be from 0 to 1"},
      {"--vary transmission=0.5,0.50", "has 0.5 twice"},
      {"--vary transmission=0.1,", "transmission is ''"},
      {"--vary transmission=1:0:0.1", "a range is FIRST:LAST:STEP"},
      {"--vary transmission=0:1:0", "a range is FIRST:LAST:STEP"},
      {"--vary transmission=0.1:0.5", "steps of 1 do not reach 0.5"},
      {"--vary transmission=0:1:inf", "a range is FIRST:LAST:STEP"},
      {"--vary people=5:1", "a range is FIRST:LAST:STEP"},
      {"--vary initial_cases=9007199254740993.0:9007199254740993.0", "must be a whole number"},
      {"--seed 18446744073709551615 --seeds 2", "go past the largest"},
      {"--vary people=1:1e12", "has over 1000000 values"},
      {"--vary people=1:2000 --seeds 1000", "over 1000000 runs"},
      {"--vary people=1 --vary people=2", "varied twice"},
      {"--vary people=1 --set people=2", "both set and varied"},
      {"--ticks 1e9 --every 1", "give a larger --every"},
      {"--ticks 5 --at 6", "past the last tick"},
      {"--load contact=missing.csv", "missing.csv"},
  }));
  const Folder folder;
  const Outcome refused = lockstep("sweep epidemic " + options + " --out " + folder / "sweep");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says(message));
  CHECK_FALSE(fs::exists(folder / "sweep"));
}

TEST_CASE("a sweep that is stopped, killed or damaged goes on to the same table") {
  const Folder folder;
  const std::string sweep = "sweep herald --set milliseconds=2 --vary things=1:12 --seeds 2 --workers 2 ";
  const std::string whole = succeed(sweep).out;
  const std::string outcomes = folder / "sweep/outcomes";
  const int signal = GENERATE(SIGINT, SIGKILL);
  Process first(sweep + "--out " + folder / "sweep");
  eventually([&] { return read_file(outcomes).size() > 300; });
  first.signal(signal);
  CHECK(first.wait().status != 0);
  CHECK(rows_of(succeed("export " + folder / "sweep results").out).size() < 24);
  fs::resize_file(outcomes, fs::file_size(outcomes) - 3);
  const std::string kept = read_file(outcomes).substr(0, 200);

  succeed(signal == SIGINT ? sweep + "--out " + folder / "sweep" : "resume " + folder / "sweep");
  CHECK(read_file(folder / "sweep/results.csv") == whole);
  CHECK(read_file(outcomes).starts_with(kept));
  const std::string finished = read_file(outcomes);
  succeed("resume " + folder / "sweep");
  CHECK(read_file(outcomes) == finished);
  CHECK_THAT(lockstep(sweep + "--ticks 3 --out " + folder / "sweep").err,
             says("holds another sweep: its ticks is null, not 3"));
}

TEST_CASE("a sweep goes on however its numbers are spelt, but not with the options of a run") {
  const Folder folder;
  const std::string rest = " --ticks 3 --seeds 2 --out " + folder / "sweep";
  succeed("sweep herald --set things=10" + rest);
  const std::string outcomes = read_file(folder / "sweep/outcomes");
  succeed("sweep herald --set things=1e1" + rest);
  CHECK(read_file(folder / "sweep/outcomes") == outcomes);
  for (const std::string option : {"--ticks 9", "--strict", "--set things=3"})
    CHECK_THAT(lockstep("resume " + folder / "sweep " + option).err, says("holds a sweep, which goes on as it began"));
}

TEST_CASE("a sweep does not go on with an input file that has changed") {
  const Folder folder;
  succeed("sweep epidemic --load contact=" + folder.write("c.csv", "source,target\n0,1\n") + " --out " +
          folder / "sweep");
  folder.write("c.csv", "source,target\n0,2\n");
  CHECK_THAT(lockstep("resume " + folder / "sweep").err, says("holds another sweep: its inputs"));
}

TEST_CASE("a sweep goes on with an input file that was renamed, and keeps how its columns are read") {
  const Folder folder;
  const std::string columns = " --column contact.source=b --column contact.target=c --ignore-column contact.a";
  const std::string sweep = "sweep epidemic --seeds 3 --ticks 4 --out " + folder / "sweep --load contact=";
  succeed(sweep + "'" + folder.write("old name.csv", "a,b,c\n5,0,1\n6,1,2\n") + "'" + columns);
  const std::string results = read_file(folder / "sweep/results.csv");
  CHECK(column_of(results, "person") == Texts{"3", "3", "3"});
  const auto goes_on = [&](const std::string& command) {
    fs::resize_file(folder / "sweep/outcomes", fs::file_size(folder / "sweep/outcomes") / 2);
    CHECK(succeed(command).err.empty());
    CHECK(read_file(folder / "sweep/results.csv") == results);
  };
  fs::rename(folder / "old name.csv", folder / "new.csv");
  goes_on(sweep + folder / "new.csv" + columns);
  fs::rename(folder / "new.csv", folder / "newer.csv");
  CHECK_THAT(lockstep("resume " + folder / "sweep").err, says("say where it is now with --load contact=FILE"));
  goes_on("resume " + folder / "sweep --load contact=" + folder / "newer.csv");
  goes_on("resume " + folder / "sweep");
  CHECK_THAT(lockstep(sweep + folder / "newer.csv --column contact.source=a --column contact.target=b").err,
             says("holds another sweep: its inputs"));
}

TEST_CASE("a cluster's workers give a sweep's table, though one is killed and one has other rules") {
  const Folder folder;
  const std::string key = " --key " + folder / "key";
  succeed("keygen " + folder / "key");
  const std::string things = folder.write("things.csv", "x,y,ticks,score\n1,2,0,1\n50,60,3,1\n");
  const std::string sweep = "sweep herald --set milliseconds=3 --vary rate=10,20 --seeds 10 --load thing=" + things;
  Process head(sweep + key + " --bind 127.0.0.1:0 --out " + folder / "sweep");
  const std::string worker = "worker --threads 1 --ventilator " + head.address() + key;
  CHECK_THAT(lockstep(worker, "MODELS_NEWER=1 exec").err, says("the models differ"));
  const Process doomed(worker);
  eventually([&] { return !read_file(folder / "sweep/outcomes").empty(); });
  doomed.signal(SIGKILL);
  Process survivor(worker + " --sink " + free_address());
  CHECK(head.wait().status == 0);
  CHECK(survivor.wait().status == 0);
  CHECK(read_file(folder / "sweep/results.csv") == succeed(sweep).out);
}

TEST_CASE("a configuration file can hold a sweep, and run takes one of its settings") {
  const Folder folder;
  const std::string config =
      " --config " + folder.write("study.toml", "ticks = 3\nseeds = 2\n[vary]\nthings = [4, 2]\nrate = '10:20:10'\n");
  CHECK(succeed("sweep herald" + config).out ==
        succeed("sweep herald --ticks 3 --seeds 2 --vary things=4,2 --vary rate=10,20").out);
  CHECK_THAT(lockstep("run herald --set things=4" + config).err, says("study.toml, line 5: rate is varied"));
  CHECK(succeed("run herald --json --set things=4 --set rate=10" + config).json("thing") == "4");
}

}  // namespace
}  // namespace lockstep::test::sweep_test
