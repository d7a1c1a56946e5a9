#include <nlohmann/json.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/processes.hpp"

namespace lockstep::test::columns_test {
namespace {

const std::string clean_birds = "id,x,y,vx,vy\n7,1.5,2,0,1\n9,3,4,1,0\n";

Outcome fly(const std::string& file, const std::string& options = "") {
  const Folder folder;
  return lockstep("run flocking --ticks 2 --json --load bird=" + folder.write("birds.csv", file) + ' ' + options);
}

TEST_CASE("a file whose columns are mapped gives the world of the clean one") {
  const auto [file, options] = GENERATE(table<std::string, std::string>({
      {"bird_id,x,y,vx,vy\n7,1.5,2,0,1\n9,3,4,1,0\n", "--column bird.id=bird_id"},
      {"bird_id,x,y,vx,vy\n7,1.5,2,0,1\n9,3,4,1,0\n", "--column bird.id=1 --workers 2"},
      {"id,y,x,vx,vy\n7,1.5,2,0,1\n9,3,4,1,0\n", "--column bird.x=y --column bird.y=x"},
      {"id;East (m);x;y;vx;vy\n7;1,5;0;2;0;1\n9;3;0;4;1;0\n", "--column 'bird.x=east (m)' --ignore-column bird.x"},
      {"1.5 2 0 1 7 a\n3 4 1 0 9 b\n",
       "--column bird.x=1 --column bird.y=2 --column bird.vx=3 --column bird.vy=4 --column bird.id=5 --ignore-column "
       "bird.6"},
      {"a,b,c,d,e\n7,1.5,2,0,1\n9,3,4,1,0\n",
       "--column bird.id=1 --column bird.x=2 --column bird.y=3 --column bird.vx=4 --column bird.vy=5"},
  }));
  const Outcome outcome = fly(file, options);
  CHECK(outcome.err.empty());
  CHECK(outcome.json("hash") == fly(clean_birds).json("hash"));
}

TEST_CASE("a column that may hold the ids is read or ignored only on the user's word") {
  const std::string name = GENERATE("bird_id", "BirdID", "birdid", "id.bird", "who", "id");
  const std::string file = name + clean_birds.substr(2);
  if (name != "id") {
    CHECK_THAT(fly(file).err, says("line 1: column '" + name + "' may hold the ids") &&
                                  says("--column bird.id=" + name) && says("--ignore-column bird." + name));
  }
  CHECK(fly(file, "--ignore-column bird." + name).json("hash") == fly("x,y,vx,vy\n1.5,2,0,1\n3,4,1,0\n").json("hash"));
}

TEST_CASE("a misspelt presence column is refused until it is mapped, on the command line or in a configuration") {
  const Folder folder;
  const std::string run = "epidemic --json --ticks 3 --set transmission=1 --load contact=" +
                          folder.write("chain.csv", "source,target\n0,1\n1,2\n") + " --load person=" +
                          folder.write("people.csv", "id,infected_tick,recoverd,age\n0,0,0,5\n1,-1,1,6\n2,-1,1,7\n");
  const Outcome refused = lockstep("run " + run);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says("column 'recoverd' may be meant for recovered"));
  CHECK(succeed("run " + run + " --column person.recovered=recoverd --workers 2").json("recovered") == "2");
  CHECK(succeed("run " + run + " --ignore-column person.recoverd").json("infected") == "3");
  const std::string config =
      " --config " + folder.write("a.toml", "[column]\nperson.recovered = 3\n[ignore-column]\nperson = ['age']\n");
  const Outcome configured = succeed("run " + run + config);
  CHECK(configured.json("recovered") == "2");
  CHECK(configured.err.empty());
  CHECK(lockstep("verify " + run + config + " --workers 0").status == 0);
  CHECK_THAT(lockstep("run " + run + config + " --column person.recovered=other").err, says("other names no column"));
}

TEST_CASE("a mistake in a choice of columns is refused") {
  const auto [options, message] = GENERATE(table<std::string, std::string>({
      {"--column bird.x", "--column takes TABLE.COLUMN=HEADER"},
      {"--column brid.x=y", "for a table that --load names, and not 'brid.x'"},
      {"--column bird.x=", "is given no header"},
      {"--column bird.vz=vx", "table bird has no column 'vz'"},
      {"--column bird.x=east", "names no column, by header or by position from 1; the file has 'id', 'x', 'y'"},
      {"--column bird.x=0", "names no column"},
      {"--column bird.x=6", "names no column"},
      {"--column bird.x=y", "needs a column y"},
      {"--column bird.x=2 --column bird.y=x", "another --column takes column 'x' too"},
      {"--column bird.x=2 --column bird.x=3", "--column names bird.x twice"},
      {"--ignore-column bird.weight", "names no column"},
      {"--ignore-column bird.x", "is read as the table's column x"},
  }));
  const Outcome outcome = fly(clean_birds, options);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, says(message));
}

TEST_CASE("whatever is ignored in a file is named, once") {
  const auto [file, warning] = GENERATE(table<std::string, std::string>({
      {"source,target,weight,day\n0,1,2,3\n", "ignores column 'weight', column 'day'"},
      {"source,target,\n0,1,\n1,2,5\n", "ignores column 3; if that is meant, give --ignore-column contact.3"},
      {"0 1 {}\n1 2 {'weight': 2}\n", "reads column 1 and column 2, and ignores column 3"},
      {"A survey\nsource,target\n0,1\n", "line 1: 'A survey' is above the header, and is ignored"},
      {"0 1\n2 2\n3 3\n", "line 2: a contact of 2 with itself is ignored; rows like this: 2"},
      {"sep=,\n# A survey\nsource,target,\n0,1,\n", ""},
      {"0 1 {}\n", ""},
  }));
  const Folder folder;
  const std::string command = GENERATE("run epidemic --workers 2", "sweep epidemic --vary transmission=0,1");
  const std::string err = succeed(command + " --ticks 1 --load contact=" + folder.write("a.txt", file)).err;
  CHECK_THAT(err, says(warning));
  CHECK(std::ranges::count(err, '\n') == (warning.empty() ? 0 : 1));
}

TEST_CASE("a number that is not finite loads with a warning") {
  const Folder folder;
  const std::string things = folder.write("things.csv", "x,y,ticks,score\n1,2,0,1\n1,2,0,-inf\n");
  CHECK_THAT(succeed("run herald --load thing=" + things).err, says("line 3: '-inf' is not a finite number"));
}

TEST_CASE("a choice of columns is part of an input's identity if it changes what is read") {
  const auto source = [](const std::string& options) {
    const Folder folder;
    REQUIRE(fly("id,x,y,vx,vy,z\n7,1,2,0,1,3\n", options + " --out " + folder / "run").status == 0);
    return nlohmann::json::parse(read_file(folder / "run/manifest.json"))["inputs"]["bird"].get<std::string>();
  };
  const std::string plain = source("");
  const std::string mapped = source("--column bird.y=z");
  CHECK(source("--ignore-column bird.z") == plain);
  CHECK(mapped.starts_with("birds.csv (y=6) "));
  CHECK_FALSE(mapped.ends_with(plain.substr(plain.rfind(' '))));
  CHECK(source("--column bird.y=6") == mapped);
  CHECK(source("--ignore-column bird.id").starts_with("birds.csv (id=none) "));
}

}  // namespace
}  // namespace lockstep::test::columns_test
