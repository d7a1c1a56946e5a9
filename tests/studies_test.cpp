// Named data, stops, branches and sweeps, through the commands.
#include <fmt/format.h>

#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::studies_test {
namespace {

std::string last_line(const std::string& text) { return text.substr(text.rfind('\n', text.size() - 2) + 1); }

TEST_CASE("text ids, labels and dates export as they came, from any cluster") {
  const Folder folder;
  const std::string files = fmt::format(
      " --set regions=2 --set cases=1 --set beta=0.9 --load person={} --load household={} --load schedule={} ",
      folder.write("p.csv", "id,age,region\nash,70,West\n\"b,2\",5,East\n=c,30,West\n"),
      folder.write("h.csv", "source,target\n=c,ash\nash,\"b,2\"\n"),
      folder.write("s.csv", "date,doses\n2020-02-29,0\n2020-03-02,1\n"));
  const std::string run = folder / "run";
  succeed("run layers --ticks 1 --out " + run + files + GENERATE("", "--workers 2"));
  succeed("resume --ticks 2 " + run);
  CHECK(succeed("export " + run + " household").out == "source,target,weight\nash,\"b,2\",1\nash,'=c,1\n");
  CHECK(succeed("export " + run + " household --numbers").out == "source,target,weight\n0,1,1\n0,2,1\n");
  CHECK_THAT(succeed("export " + run + " person").out, says("\nash,70,West,") && says("\n\"b,2\",5,East,"));
  CHECK_THAT(succeed("export " + run + " schedule").out, says("\n2020-02-29,1,1,1,1,0\n2020-03-02,"));
  CHECK(succeed("export " + run + " vaccinated --tick 1").out == "id,table\nash,person\n");
  CHECK_THAT(succeed("export " + run + " infections").out,
             says("tick,decade,region,infections\n") && says("\n2,7,West,"));
  CHECK_THAT(succeed("history " + run + " ash").out, says("vaccinated"));
  CHECK_THAT(lockstep("run layers --load person=" + folder / "p.csv --load work=" +
                      folder.write("w.csv", "source,target\nash,elm\n"))
                 .err,
             says("w.csv, line 2: there is no person 'elm'"));
}

TEST_CASE("labels of one kind mean the same in every column, event and group") {
  const Folder folder;
  const Outcome run =
      succeed(fmt::format("run ports --ticks 1 --out {} --load ship={} --load tariff={}", folder / "run",
                          folder.write("ships.csv", "from,to\nBergen,Oslo\nOslo,Cork\n"),
                          folder.write("tariff.csv", "harbour,dues\nOslo,7\nAyr,1\nCork,5\n")));
  CHECK_THAT(run.err, says("tariff.csv, line 3: only lookup tables have the port 'Ayr'"));
  CHECK(succeed("export --at 1 " + folder / "run takings").out ==
        "tick,harbour,takings\n1,Ayr,0\n1,Bergen,0\n1,Cork,5\n1,Oslo,7\n");
  CHECK(succeed("export " + folder / "run events --kind arrival").out ==
        "tick,id,kind,table,presence,port,day\n1,0,arrival,,,Oslo,2024-02-29\n1,1,arrival,,,Cork,2024-02-29\n");
  CHECK_THAT(lockstep("export " + folder / "run arrival").err, says("events --kind arrival"));
}

TEST_CASE("a run that stops ends at one tick, alone, on a cluster, resumed and in a sweep") {
  const Folder folder;
  const std::string model = " evacuation --set people=20 ";
  const Outcome alone = succeed("run --json" + model);
  REQUIRE(alone.json("stopped") == "true");
  const u64 tick = std::stoull(alone.json("ticks"));
  CHECK(succeed(fmt::format("run --json --ticks {}", tick - 1) + model).json("person") != "0");
  CHECK(alone.json("person") == "0");
  succeed("run --ticks 50 --workers 3 --out " + folder / "run" + model);
  for (const char* const workers : {"2", "0", "1"}) {
    const Outcome resumed = succeed(fmt::format("resume {} --json --ticks 9000 --workers {}", folder / "run", workers));
    CHECK(resumed.json("hash") == alone.json("hash"));
    CHECK(resumed.json("ticks") == alone.json("ticks"));
  }
  CHECK(last_line(succeed("export " + folder / "run series").out).starts_with(fmt::format("{},", tick)));
  CHECK_THAT(succeed("sweep" + model).out, says(fmt::format("\n0,1,{},", tick)) && says(alone.json("hash")));
}

TEST_CASE("each model with fields or networks goes on alike after a stop, on another count of workers") {
  const Folder folder;
  const std::string name = GENERATE("chemotaxis", "lennard-jones", "sugarscape", "layers", "roads");
  std::string model = " " + name;
  for (const auto& [key, value] : small(name)) model += fmt::format(" --set {}={}", key, value);
  succeed("run --ticks 22 --out " + folder / "alone" + model);
  succeed("run --ticks 9 --workers 3 --out " + folder / "cluster" + model);
  succeed("resume --ticks 22 --workers 2 " + folder / "cluster");
  for (const char* const log : {"hashes", "series", "events"})
    CHECK(read_file(folder / "cluster/" + log) == read_file(folder / "alone/" + log));
  succeed("replay " + folder / "cluster");
}

TEST_CASE("a branch takes a new seed or schedule, and keeps its past") {
  const Folder folder;
  const std::string quiet = folder.write("quiet.csv", "date,doses\n2020-01-01,0\n");
  const std::string busy = folder.write("busy.csv", "date,doses\n2020-01-01,7\n");
  succeed("run layers --set people=2000 --ticks 20 --load schedule=" + quiet + " --out " + folder / "run");
  const std::string branch = "resume " + folder / "run --from 10 --json --out " + folder / "";
  succeed(branch + "same --seed 1");
  succeed("compare " + folder / "run " + folder / "same");
  succeed(branch + "other --seed 2");
  const Outcome differing = lockstep("compare " + folder / "run " + folder / "other");
  CHECK(differing.status == 1);
  CHECK_THAT(differing.out, says("tick 11"));
  CHECK(succeed(branch + "dosed --workers 2 --load schedule=" + busy).json("vaccinated") == "70");
  CHECK_THAT(succeed("export " + folder / "dosed schedule --tick 15").out, says(",7\n"));
  CHECK_THAT(lockstep(branch + "refused --load person=" + folder.write("p.csv", "age\n1\n")).err,
             says("keeps its entities"));
  CHECK(!fs::exists(folder / "refused"));
}

TEST_CASE("a sweep over files and points has the rows of single runs, and their means over time") {
  const Folder folder;
  const std::string few = folder.write("few.csv", "date,doses\n2020-01-01,2\n");
  const std::string many = folder.write("many.csv", "date,doses\n2020-01-01,10\n");
  const std::string points = folder.write("points.csv", "Beta,people\n0.01,500\n0.03,700\n");
  const std::string command =
      fmt::format("sweep layers --ticks 6 --points {} --vary load.schedule={},{} --average-from 3 --out {}", points,
                  few, many, folder / "sweep");
  succeed(command);
  const std::string table = read_file(folder / "sweep/results.csv");
  CHECK(std::ranges::count(table, '\n') == 5);
  CHECK_THAT(
      table,
      says(
          succeed("run layers --ticks 6 --json --set beta=0.03 --set people=700 --load schedule=" + few).json("hash")));
  const std::string header = table.substr(0, table.find("mean.vaccinated"));
  std::string row = last_line(table);
  for (auto commas = std::ranges::count(header, ','); commas > 0; --commas) row.erase(0, row.find(',') + 1);
  CHECK(std::stod(row) == 45);
  succeed("resume " + folder / "sweep");
  CHECK(read_file(folder / "sweep/results.csv") == table);
  folder.write("many.csv", "date,doses\n2020-01-01,11\n");
  CHECK(lockstep(command).status == 2);
}

TEST_CASE("a log of chosen kinds is the whole log's export of those kinds") {
  const Folder folder;
  const std::string run = "run layers --set people=2000 --ticks 20 --out " + folder / "";
  succeed(run + "all");
  succeed(run + "some --log infection " + GENERATE("", "--workers 2"));
  const std::string tree = succeed("export " + folder / "all events --kind infection").out;
  CHECK(std::ranges::count(tree, '\n') > 51);
  CHECK_THAT(tree, says(",4\n") && says(",0\n") && !says("born"));
  CHECK(succeed("export " + folder / "some events --kind infection").out == tree);
  CHECK(fs::file_size(folder / "some/events") < fs::file_size(folder / "all/events") / 2);
  CHECK(lockstep("replay " + folder / "some").status == 2);
  CHECK_THAT(lockstep(run + "bad --log infecton").err, says("did you mean"));
}

}  // namespace
}  // namespace lockstep::test::studies_test
