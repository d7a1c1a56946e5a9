#include <fmt/format.h>
#include <zlib.h>

#include <boost/locale/encoding_utf.hpp>
#include <sstream>

#include "engine/tick/simulation.hpp"
#include "record/export.hpp"
#include "record/import.hpp"
#include "record/run_writer.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::import_test {
namespace {

World birds(const std::string& file) { return {bundled("flocking"), {}, {.tables = {{"bird", file}}}}; }

std::string exported(const World& world, u32 table, bool presences = false, const record::Ticks& ticks = {}) {
  const Folder folder;
  record::RunWriter run(folder / "run", world.schema(), {world.schema(), 1, 0, {}});
  run.add({.hash = engine::Hash{}});
  run.save(*world.simulation().state());
  std::ostringstream text;
  record::export_rows({folder / "run", {}, {}},
                      {.name = world.schema().tables[table].name, .ticks = ticks, .presences = presences},
                      *record::csv_writer(text));
  return text.str();
}

TEST_CASE("a file as people save it reads like the clean one") {
  const std::string clean = "id,x,y,vx,vy\n0,1.5,20,-0.25,1\n1,3,4.125,0,-1\n";
  const std::string saved = GENERATE(
      "\xEF\xBB\xBFid,x,y,vx,vy\r\n0,1.5,20,-0.25,1\r\n1,3,4.125,0,-1\r\n",
      "id,x,y,vx,vy\r0,1.5,20,-0.25,1\r1,3,4.125,0,-1", "sep=;\nid;x;y;vx;vy\n0;1,5;20;-0,25;1\n1;3;4,125;0;-1\n",
      "id\tx\ty\tvx\tvy\t\n0\t1.5\t20\t-0.25\t1\t\n1\t3\t4.125\t0\t-1\t\n",
      "\"id\",\"x\",\"y\",\"vx\",\"vy\"\n\"0\",\"1,5\",\"20\",\"-0,25\",\"1\"\n\"1\",\"3\",\"4,125\",\"0\",\"-1\"\n",
      " ID , X,Y ,V_x, v Y\n 0 , 1.5 ,2e1,-.25,+1\n1.0,3,4.125,0,\xE2\x88\x92"
      "1\n",
      "vy,note,x,id,vx,y\n-1,\"two\nlines, \"\"quoted\"\"\",3,1,0,4.125\n1,,1.5,0,-0.25,20\n",
      "Birds, 3 May\n# id, x, y, vx, vy\n\nid,x,y,vx,vy\n,,,,\n0,1.5,20,-0.25,1\n\n# the second\n1,3,4.125,0,-1\n\n",
      "name,x,y,vx,vy\n#ff0000,1.5,20,-0.25,1\n# gone,5,5,1,0\n#a note,,,,\n#note\n#1 fan,3,4.125,0,-1\n",
      "x,y,vx,vy,note\n1.5,20,-0.25,1,a 5\" wing\n3,4.125,0,-1,\"said \"hi\" once\"\n",
      "id,x,y,vx,vy,note\n# sizes, \"approx\n0,1.5,20,-0.25,1,12\"\n  #,\"\n1,3,4.125,0,-1,\"a\n# b\"\n# c,\"",
      "x,y,vx,vy\r1.5,20,-0.25,1\r# a,\"odd\r3,4.125,0,-1\r# b,\"again\"\r",
      "#,\"a,b\",x,y,vx,vy\n1,c,1.5,20,-0.25,1\n2,d,3,4.125,0,-1\n",
      "# id x y vx vy\n0.0e+00 1.5 20 -0.25 1\n1.0e+00   3\t4.125 0 -1\n",
      "% cover,x,y,vx,vy\n% low,1.5,20,-0.25,1\n%,3,4.125,0,-1\n", ",x,y,vx,vy\n0,1.5,20,-0.25,1\n1,3,4.125,0,-1\n",
      "x;y;vx;vy\n1.500;20.000;-0.250;1.000\n3.000;4.125;0.000;-1.000\n", "x,y,vx,vy\n1.5,20,-0.25,1\n3,4.125,0,-1\n");
  INFO(saved);
  CHECK(exported(birds(saved), 0) == clean);
  CHECK(birds(saved).hash() == birds(clean).hash());
}

TEST_CASE("a mistake in a file is refused with its place and cause") {
  const auto [file, message] = GENERATE(table<std::string, std::string>({
      {"id,x,y,vx,vy\r\n\r\n0,1,two,0,0\r\n", "bird.csv, line 3, column 3 (y): 'two' is not a number"},
      {"id,x,y,vx,vy\n0,1,2,0\n", "line 2, column 5 (vy): it is empty"},
      {"id,x,y,vx,vy\n0,1,5,2,0,0\n", "line 2: it has 6 fields, and the header has 5"},
      {"id,x,y,vx,vy\n7,1,2,0,0\n3,1,2,0,0\n7,1,2,0,0\n", "line 4: id 7 is already on line 2"},
      {"id,x,y,vx,vy\n-1,1,2,0,0\n", "'-1' is not a whole number, 0 or more"},
      {"id,x,y,vx,vy\n9223372036854775808,1,2,0,0\n", "an id must be below 2^63"},
      {"id,x,y,vx,vy\n1.000,1,2,0,0\n", "'1.000' may or may not have a thousands separator"},
      {"id,x,y,vx,vy\n0,1e9,2,0,0\n", "column 2 (x): 1000000000 is outside the space"},
      {"id,x,y,vx,vy\n0,1,2,NaN,0\n", "'NaN' is not a finite number"},
      {"id,x,y,vx,vy\n0,1,nan,0,0\n", "column 3 (y): a position must be a finite number"},
      {"id,x,y,vx,vy\n1E+11,1,2,0,0\n", "'1E+11' may have been rounded"},
      {"id,x,y,vx,vy\n0,1,2,0,0\n\nPLOTS\nname\n",
       "line 4: 'PLOTS' begins a line that has no numbers, so a second section"},
      {"x,y,vx,vy\n1,2,0,0\nx,y,vx,vy\n1,2,0,0\n", "line 3: 'x' begins a line that has no numbers"},
      {"1,2,0,0\nx,y,vx,vy\n", "line 1: this looks like a row of data, but the header is below it"},
      {"id x y vx vy\n0 1 2 0\n", "line 2: it has 4 fields, and the header has 5"},
      {"PAR1\x15\x04", "is a Parquet file; convert it to CSV"},
      {"PK\x03\x04", "is a zip archive or a workbook"},
      {"\x93NUMPY\x01", "is a NumPy array"},
      {"BZh91AY&SY", "is compressed with bzip2"},
      {std::string("\xFF\xFEi\0d", 5), "is UTF-16 text that is cut short"},
      {std::string("\xFF\xFE\0\xD8i\0", 6), "is UTF-16 text that is damaged"},
      {"id,x,y,vx,vyy\n0,1,2,0,0\n", "line 1: table bird needs a column vy; did you mean that by 'vyy'?"},
      {"id,x,X,y,vx,vy\n0,1,1,2,0,0\n", "two columns are called x"},
      {"id\tx\ty\tvx\tvy\n0\t1\t2\t1,250\t0\n", "the comma in '1,250' may mark decimals or thousands"},
      {"id;x;y;vx;vy\n0;1,5;2;0;0\n1;1;2;1.250;0\n", "'1,5' has a comma, and '1.250' on line 3 has a point"},
      {"id;x;y;vx;vy\n0;1;2;1.200;950\n", "line 2: between semicolons, the point in '1.200' may mark"},
      {"id,x,y,vx,vy\n1.23457E+11,1,2,0,0\n", "'1.23457E+11' may have been rounded"},
      {"id;x;y;vx;vy\n1,2E+11;1;2;0;0\n", "'1,2E+11' may have been rounded"},
      {"id,x,y,vx,vy\n0,1,2,0,0\n#N/A,,,,\n", "line 3, column 1 (id): '#N/A' is not"},
      {"x,y,vx,vy,note\n1,2,0,0,\"Bob\" from work\n1,2,0,0,\n1,2,0,0,\"Al\"\n", "line 2: a quote here runs on"},
      {"0,1,2,0,0\n", "has no header row"},
      {"", "has no header row"},
      {std::string("i\0d\0", 4), "is not text in UTF-8"},
      {"id,x,y,vx,vy,note\n0,1,2,0,0,\"open\n1,1,2,0,0,shut\n", "line 2: a quote that opens here is never closed"},
  }));
  CHECK_THROWS_WITH(birds(file), says(message));
}

std::string gzipped(const std::string& text) {
  const Folder folder;
  gzFile file = gzopen((folder / "text.gz").c_str(), "wb1");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  REQUIRE(gzclose(file) == Z_OK);
  return read_file(folder / "text.gz");
}

std::string in_utf16(const std::string& text, bool is_big_endian = false) {
  std::string bytes;
  for (const char16_t unit : u'\uFEFF' + boost::locale::conv::utf_to_utf<char16_t>(text)) {
    for (const int shift : {0, 8}) bytes += static_cast<char>(unit >> (is_big_endian ? 8 - shift : shift));
  }
  return bytes;
}

/// Over a megabyte, with a comment that opens a quote after every row.
std::string many_birds() {
  std::string text = "id\tx\ty\tvx\tvy\r\n";
  for (int id = 0; id < 40'000; ++id) text += fmt::format("{0}\t{1}\t2\t{0}\t1\r\n# \U0001F426\t\"a\r\n", id, id % 700);
  return text;
}

TEST_CASE("gzip and UTF-16 give the world of the plain text") {
  const std::string text = many_birds();
  const World plain = birds(text);
  CHECK(plain.series("bird") == 40'000);
  for (const std::string& saved : {gzipped(text), in_utf16(text), in_utf16(text, true), gzipped(in_utf16(text))})
    CHECK(birds(saved).hash() == plain.hash());
  CHECK_THROWS_WITH(birds(text + "x\t1"), says("line 80002, column 1 (id)"));
  const std::string zipped = gzipped(text);
  CHECK_THROWS_WITH(birds(zipped.substr(0, zipped.size() - 9)), says("is a gzip file that is damaged or cut short"));
}

TEST_CASE("a file has the checksum that stored runs and sweeps know it by") {
  std::string text = "\xEF\xBB\xBFsource,target\n";
  for (int id = 0; id < 200'000; ++id) text += fmt::format("{},{}\n", id, id + 1);
  const Folder folder;
  const engine::Schema schema(bundled("epidemic"), {.loaded = {"contact"}});
  const record::Facts sources = record::load_inputs(schema, {{"contact", folder.write("a.csv", text)}}).sources;
  CHECK(sources.at("contact") == "a.csv 46ae0c099fcf1d87");
}

TEST_CASE("a file of many pieces loses no row at their seams, and still knows its lines") {
  std::string clean = "id,x,y,vx,vy\n";
  std::string saved = "note;id;x;y;vx;vy\r\n";
  constexpr int rows = 90'000;
  for (int id = 0; id < rows; ++id) {
    clean += fmt::format("{0},{1}.5,2,{0},1\n", id, id % 700);
    saved += fmt::format("\"a;\n{2}\";{0};{1},5;2;{0};1\r\n;;\r\n", id, id % 700, std::string(id % 41, 'b'));
  }
  CHECK(birds(saved).hash() == birds(clean).hash());
  CHECK_THROWS_WITH(birds(saved + ";70000;1;1;1;1"),
                    says(fmt::format("line {}: id 70000 is already on line 210002", 3 * rows + 2)));
}

struct Mixed {
  float single;
  double wide;
  std::int8_t tiny;
  u64 huge;
  bool flag;
};
struct Extra {
  double extra;
};
using Lucky = Presence<"lucky">;
using Thing = Table<"thing", Mixed, Optional<Extra>, Lucky>;

void fill(Mixed& mixed, Optional<Extra>& extra, Lucky& lucky, Random random) {
  mixed = {random.uniform(-1e-30F, 1e-30F), random.normal(0, 1e200), random.between<std::int8_t>(-128, 127),
           random.bits(), random.chance(0.5)};
  if (random.chance(0.5)) extra.add({random.uniform()});
  lucky.set(random.chance(0.5));
}

TEST_CASE("an exported table reads back exactly") {
  const auto define = [](Model& model) { model.table<Thing, fill>(500); };
  const World made(define);
  CHECK(World(define, {.slices = 3}, {.tables = {{"thing", exported(made, 0, true)}}}).hash() == made.hash());
}

struct Awkward {
  float plain, Plain, pla_in;
  double tick;
  bool sick;
};
using Tock = Presence<"tock">;
using Oddity = Table<"oddity", Awkward, Optional<Extra>, Tock>;

void fill_oddly(Awkward& awkward, Optional<Extra>& extra, const Self& self) {
  using Float = std::numeric_limits<float>;
  using Double = std::numeric_limits<double>;
  awkward = {Float::infinity(), Float::denorm_min(), -Float::max(), Double::denorm_min(), true};
  if (self.id() == 1) awkward = {Float::quiet_NaN(), -0.F, -Float::infinity(), Double::max(), false};
  if (self.id() == 2) extra.add({Double::quiet_NaN()});
}

TEST_CASE("every form of an export reads back, with extreme numbers and names that are alike") {
  const u64 count = GENERATE(0, 3);
  const bool presences = GENERATE(false, true);
  const record::Ticks ticks = GENERATE(record::Ticks{}, record::Ticks{.at = {0}});
  const auto define = [=](Model& model) { model.table<Oddity, fill_oddly>(count); };
  const World made(define);
  const World loaded(define, {.slices = 2}, {.tables = {{"oddity", exported(made, 0, presences, ticks)}}});
  CHECK(loaded.hash() == made.hash());
}

TEST_CASE("the bundled models' tables read back") {
  const std::string name = GENERATE("ecosystem", "flocking", "life", "wolf-sheep");
  const World made(bundled(name), {}, {small(name)});
  Values files;
  for (u32 table = 0; table < made.schema().tables.size(); ++table)
    files[made.schema().tables[table].name] = exported(made, table, true);
  const World loaded(bundled(name), {.slices = 3}, {small(name), 1, files});
  for (u32 table = 0; table < made.schema().tables.size(); ++table)
    CHECK(exported(loaded, table, true) == files.at(made.schema().tables[table].name));
}

struct Age {
  i32 age;
};
using Mortal = Table<"mortal", Age>;

void age_and_die(Age& mortal, Self self, Spawn<Mortal> spawn, Clock clock) {
  if (self.id() == 0 && clock.tick == 2) spawn(Age{0});
  if (++mortal.age > 90) self.die();
}

TEST_CASE("a network reads back once some of its nodes have died, and their ids are not given out again") {
  const auto define = [](Model& model) {
    model.table<Mortal>(0);
    model.table<Network<"tie", Mortal>>();
    model.system<age_and_die>("age");
  };
  const std::string ties = "source,target\n0,1\n1,2\n2,7\n";
  World first(define, {}, {.tables = {{"mortal", "id,age\n0,0\n1,90\n2,0\n7,90\n"}, {"tie", ties}}});
  const Values files{{"mortal", exported(first.step(), 0)}, {"tie", exported(first, 1)}};
  REQUIRE(files == Values{{"mortal", "id,age\n0,1\n2,1\n"}, {"tie", ties}});
  under_each_layout([&](const Layout& layout) {
    World second(define, layout, {.tables = files});
    CHECK(exported(second, 1) == ties);
    CHECK(second.step(2).column("mortal", "id") == Numbers{0, 2, 8});
  });
  CHECK_THROWS_WITH(World(define, {}, {.tables = {{"mortal", "age\n0\n"}, {"tie", ties}}}),
                    says("line 2: there is no mortal 1"));
  CHECK_THROWS_WITH(World(define, {}, {.tables = {{"mortal", files.at("mortal")}, {"tie", ties + "9,9\n"}}}),
                    says("line 5: there is no mortal 9"));
}

TEST_CASE("a network's people are exactly those named, and a lattice's cells are all there") {
  const World village(
      bundled("epidemic"), {.slices = 2},
      {.parameters = {{"first_case", "5"}}, .tables = {{"contact", "source,target\n9,5\n5,9\n70,70\n"}}});
  CHECK(exported(village, 0) == "id,infected_tick\n5,0\n9,-1\n70,-1\n");
  CHECK(exported(village, 1) == "source,target\n5,9\n");
  CHECK_THROWS_WITH(World(bundled("epidemic"), {}, {.tables = {{"contact", "source,target\n1,2\n"}}}),
                    says("there is no person 0"));
  const Values square{{"width", "2"}, {"height", "2"}};
  CHECK(exported(World(bundled("life"), {}, {square, 1, {{"cell", "x,y,alive\n1,0,TRUE\n"}}}), 0) ==
        "x,y,alive\n0,0,0\n1,0,1\n0,1,0\n1,1,0\n");
  CHECK_THROWS_WITH(World(bundled("life"), {}, {square, 1, {{"cell", "x,y,alive\n1,0,1\n1,0,0\n"}}}),
                    says("line 3: this cell is already on line 2"));
  CHECK_THROWS_WITH(World(bundled("life"), {}, {square, 1, {{"cell", "1,0,1\n"}}}),
                    says("is 3 by 1 cells, but cell is 2 by 2"));
}

World town(const std::string& people, const Values& parameters = {}) {
  return {bundled("epidemic"), {}, {parameters, 1, {{"contact", "source,target\n0,1\n1,2\n"}, {"person", people}}}};
}

TEST_CASE("loaded people start as their file says") {
  const std::string header = "id,infected_tick,susceptible,infected,recovered\n";
  const std::string people = header + "0,-1,1,0,0\n1,-1,0,0,1\n2,0,0,1,0\n";
  CHECK(exported(town(people), 0, true) == people);
  CHECK(exported(town("infected_tick,infected,recovered\n-1,0,0\n-1,0,1\n-1,1,0\n"), 0, true) == people);
  CHECK(exported(town(people, {{"first_case", "0"}}), 0) == "id,infected_tick\n0,0\n1,-1\n2,0\n");
  CHECK_THROWS_WITH(town(people, {{"first_case", "1"}}), says("has recovered"));
  CHECK_THROWS_WITH(town(people, {{"first_case", "3"}}), says("there is no person 3"));
  CHECK_THROWS_WITH(town("infected_tick\n-1\n-1\n-1\n"), says("nobody starts infected"));
  CHECK_THROWS_WITH(town("no,infected_tick\n2,0\n1,-1\n0,-1\n"),
                    says("line 1: a network names each person by id") && says("--column person.id=no"));
  CHECK(exported(town(",infected_tick\n0,-1\n1,0\n2,-1\n"), 0) == "id,infected_tick\n0,-1\n1,0\n2,-1\n");
  CHECK_THROWS_WITH(town(",infected_tick\n1,-1\n0,0\n2,-1\n"), says("--column person.id=1"));
  CHECK_THROWS_WITH(town("id,infected_tick\n0,0\n2,-1\n"), says("contact.csv, line 2: there is no person 1"));
}

TEST_CASE("a configuration file gives what the options give, and the command line wins") {
  const Folder folder;
  folder.write("birds.csv", "x,y,vx,vy\n1,2,0,1\n2,2,1,0\n");
  const std::string config = folder.write("run.toml",
                                          "\xEF\xBB\xBFticks = 4\r\nseed = 9\r\nradius = 2\r\n[parameters]\r\nspeed = "
                                          "0.5\r\n[load]\r\nbird = 'birds.csv'\r\n");
  const Outcome configured = succeed("run flocking --json --set speed=2 --config " + config);
  CHECK(configured.json("seed") == "9");
  CHECK(configured.json("hash") ==
        succeed("run flocking --json --ticks 4 --set radius=2 --set speed=2 --load bird=" + folder / "birds.csv")
            .json("hash"));
  CHECK_THAT(lockstep("run flocking --load bird=a.csv --load bird=b.csv").err, says("--load names bird twice"));
  CHECK_THAT(lockstep("run flocking --config " + folder.write("a.toml", "ticks = 1\nradus = 2\n")).err,
             says("a.toml, line 2: there is no parameter 'radus'; did you mean 'radius'?"));
  CHECK_THAT(lockstep("run flocking --config " + folder.write("b.toml", "\nticks = = 1\n")).err,
             says("b.toml, line 2, column"));
  CHECK(
      succeed("run flocking --json --config " + folder.write("c.toml", in_utf16("ticks = 1\r\nseed = 8 # \u00E9\r\n")))
          .json("seed") == "8");
}

enum class Side : u8 { left, right };
enum Gear : u8 { rope = 1, lamp = 2, axe = 4 };
struct Kit {
  Side side;
  Gear gear;
};

TEST_CASE("an enum loads only the values that it names, or any mix of flags") {
  const auto load = [](const std::string& row) {
    const World world([](Model& model) { model.table<Table<"scout", Kit>>(); }, {},
                      {.tables = {{"scout", "side,gear\n" + row}}});
    return exported(world, 0);
  };
  CHECK(load("1,5") == "id,side,gear\n0,1,5\n");
  CHECK_THROWS_WITH(load("7,1"), says("line 2") && says("its enum has no value 7; the values are 0 (left), 1 (right)"));
  CHECK_THROWS_WITH(load("0,8"), says("its enum has no value 8"));
}

TEST_CASE("a configuration that is nested without end is refused, and a long list is not") {
  const auto [start, part, end] = GENERATE(table<std::string, std::string, std::string>({{"", "a.", "a = 1"},
                                                                                         {"", "1.", "1 = 1"},
                                                                                         {"", "',' . ", "a = 1"},
                                                                                         {"[", "a.", "a]"},
                                                                                         {"a = {", "a.", "a = 1}"},
                                                                                         {"a = ", "[", ""},
                                                                                         {"a = ", "{a=", ""}}));
  const Folder folder;
  std::string text = "ticks = 1\n" + start;
  while (text.size() < 400'000) text += part;
  const Outcome outcome = lockstep("plan life --config " + folder.write("deep.toml", text + end));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, says("deep.toml, line 2") && says("nested"));

  std::string list = "[vary]\nradius = [";
  for (int value = 0; value < 20'000; ++value) list += fmt::format("{}.5, ", value);
  CHECK_THAT(succeed("plan flocking --set radius=2 --config " + folder.write("long.toml", list + "]")).out,
             says("within 2"));
}

}  // namespace
}  // namespace lockstep::test::import_test
