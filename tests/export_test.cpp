#include <fmt/format.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "record/checkpoint.hpp"
#include "record/table_writer.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"
#include "view/history.hpp"

namespace lockstep::test::export_test {
namespace {

/// The rows below the header, each after a prefix.
std::string rows_after(const std::string& prefix, const std::string& csv) {
  std::istringstream lines(csv.substr(csv.find('\n') + 1));
  std::string rows;
  for (std::string line; std::getline(lines, line);) rows += prefix + line + '\n';
  return rows;
}

TEST_CASE("a table at chosen ticks is that of runs which end there") {
  const Folder folder;
  const std::string name = GENERATE("creature", "hungry");
  const std::string run = "run ecosystem --set creatures=300 --out " + folder / "";
  std::string expected;
  for (const int tick : {0, 3, 10, 20}) {
    succeed(fmt::format("{}{} --ticks {}", run, tick, tick));
    expected += rows_after(fmt::format("{},", tick),
                           succeed(fmt::format("export {} {}", folder / std::to_string(tick), name)).out);
  }
  succeed(run + "long --ticks 25 --checkpoint-every 8 --workers 2");
  const std::string csv = succeed(fmt::format("export {} {} --every 10 --at 3", folder / "long", name)).out;
  CHECK(csv.starts_with("tick,id,"));
  CHECK(rows_after("", csv) == expected);
  CHECK_THAT(lockstep(fmt::format("export {} {} --at 3,26", folder / "long", name)).err,
             says("has ticks 0 to 25, and not 26"));
  CHECK_THAT(lockstep(fmt::format("export {} {} --at 3,20 --tick 10", folder / "long", name)).err,
             says("--at 20 is past --tick 10"));
}

TEST_CASE("snapshots outlive thinning and a resume, in one process and on a cluster") {
  const Folder folder;
  const std::string workers = GENERATE(" --workers 0 ", " --workers 2 ");
  succeed("run herald --ticks 45 --snapshot-every 20 --snapshot-at 3,44 --checkpoint-every 1 --out " + folder / "run" +
          workers);
  succeed("resume --ticks 100 --checkpoint-every 1 " + folder / "run" + workers);
  const std::vector<u64> kept = record::list_checkpoints(folder / "run");
  for (const u64 tick : {0, 3, 20, 40, 44, 60, 80, 100}) CHECK(std::ranges::count(kept, tick) == 1);
  CHECK(kept.size() < 25);
  CHECK_THAT(lockstep("run herald --snapshot-every 2" + workers).err, says("snapshots need --out"));
}

TEST_CASE("an export that fails leaves the file that was there") {
  const Folder folder;
  succeed("run herald --out " + folder / "run");
  const std::string file = folder.write(GENERATE("out.csv", "out.npy"), "precious");
  CHECK(lockstep("export " + folder / "run thinq --out " + file).status == 2);
  CHECK(read_file(file) == "precious");
  CHECK(std::distance(fs::directory_iterator(folder / ""), {}) == 2);
  CHECK_THAT(lockstep("export " + folder / "run thing --out " + folder / "run/series").err,
             says("end its name in .csv or .npy"));
}

/// A .npy file with no rows, and what was logged while it was written.
std::pair<std::string, std::string> numpy_file(const std::vector<record::Column>& columns) {
  const Folder folder;
  std::ostringstream log;
  auto& sinks = spdlog::default_logger()->sinks();
  sinks.push_back(std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  const auto writer = record::file_writer(folder / "a.npy");
  writer->begin(columns);
  writer->finish();
  sinks.pop_back();
  return {read_file(folder / "a.npy"), log.str()};
}

TEST_CASE("a NumPy header is in UTF-8 if a name needs it, and is shortened to fit what numpy.load takes") {
  constexpr std::size_t preamble = 12;
  const std::string plain = numpy_file({{"size", engine::Scalar::f32}}).first;
  CHECK(plain[6] == 2);
  CHECK(plain.substr(preamble).starts_with("{'descr': [('size', '<f4'), ], 'fortran_order': False, 'shape': ("));
  const std::string german = numpy_file({{"größe", engine::Scalar::f32}}).first;
  CHECK(german[6] == 3);
  CHECK_THAT(german, says("('größe', '<f4')"));
  CHECK(german.size() % 64 == 0);

  std::vector<record::Column> columns{{.name = "id", .is_id = true}};
  while (columns.size() < 402) columns.push_back({fmt::format("connections_{}", columns.size()), engine::Scalar::f32});
  const auto [wide, silence] = numpy_file(columns);
  CHECK(wide.size() - preamble <= 10'000);
  CHECK_THAT(wide, says("[('id','i8'),('connections_1','f'),"));
  CHECK(silence.empty());
  columns.resize(1000, {"more"});
  const auto [wider, warning] = numpy_file(columns);
  CHECK_THAT(warning, says(fmt::format("max_header_size={}", wider.size() - preamble)));
}

TEST_CASE("the plotted history stays small, and keeps each period's extremes") {
  view::History history({{"value", engine::Scalar::u64}});
  std::vector<double> values;
  for (u64 tick = 0; tick < 10'000; ++tick) {
    const u64 value = detail::mix(tick) % 1'000'000;
    values.push_back(static_cast<double>(value));
    history.add(tick, std::array{value, u64{0}});
    history.add(tick / 2, std::array{tick, u64{0}});
  }
  REQUIRE(history.ticks.size() == 625);
  std::size_t first = 0;
  for (std::size_t period = 0; period < history.ticks.size(); ++period) {
    const auto covered = std::span(values).first(static_cast<std::size_t>(history.ticks[period]) + 1).subspan(first);
    REQUIRE(history.lines[0].last[period] == covered.back());
    REQUIRE(history.lines[0].low[period] == std::ranges::min(covered));
    REQUIRE(history.lines[0].high[period] == std::ranges::max(covered));
    first += covered.size();
  }
  CHECK(first == values.size());
}

}  // namespace
}  // namespace lockstep::test::export_test
