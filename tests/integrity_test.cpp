// No command loses what is stored or mixes two models, whatever state a run is in and whatever the file system does.
#include <fmt/format.h>

#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "record/run_writer.hpp"
#include "record/stored_run.hpp"
#include "tests/support/site.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::integrity_test {
namespace {

using Files = std::map<std::string, std::string>;

Files files_in(const fs::path& directory) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(directory))
    files[entry.path().lexically_relative(directory)] = entry.is_directory() ? "" : read_file(entry);
  return files;
}

/// As release 0.1.0 wrote it.
void forget_code(const fs::path& run) {
  record::Manifest manifest = record::Manifest::read(run);
  manifest.code.clear();
  manifest.rates.clear();
  manifest.write(run);
}

/// The frames of a log, as far as it is whole.
std::string whole_part(const fs::path& log) {
  if (!fs::exists(log)) return "";
  record::LogReader reader(log);
  try {
    while (reader.skip()) continue;
  } catch (const record::Damage&) {  // NOLINT(bugprone-empty-catch): that is where it ends.
  }
  return read_file(log).substr(0, reader.position());
}

void damage(const fs::path& run, Dice& dice) {
  const fs::path file =
      run / dice.one_of({"hashes", "series", "events", "checkpoints/000000000030", "checkpoints/000000000010"});
  if (!fs::exists(file) || fs::file_size(file) == 0) return;
  std::string bytes = read_file(file);
  switch (dice.below(4)) {
    case 0: fs::remove(file); return;
    case 1: bytes.resize(dice.below(bytes.size())); break;
    case 2: bytes[dice.below(bytes.size())] ^= 16; break;
    default:  // As if killed.
      for (const char* name : {"closed", "checkpoints/000000000030"}) fs::remove(run / name);
      return;
  }
  std::ofstream(file, std::ios::binary) << bytes;
}

TEST_CASE(
    "no command loses a stored row or gives a wrong world, on runs that are whole, damaged, killed or of another "
    "build") {
  const Folder folder;
  const std::string start =
      "run bit-flip --set things=60 --set entity=5 --set tick=15 --threads 1 --checkpoint-every 10";
  succeed(start + " --ticks 30 --out " + folder / "intact");
  succeed(start + " --ticks 40 --out " + folder / "whole");
  const Files whole = files_in(folder / "whole");
  const std::vector<std::string> readers{"export {} thing --tick 27",  "export {} thing --tick 30",
                                         "export {} series --tick 30", "export {} events --tick 30",
                                         "replay {} --tick 22",        "history {} 5"};
  std::map<int, int> statuses;
  for (u64 seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const std::string run = folder / std::to_string(seed);
    fs::copy(folder / "intact", run, fs::copy_options::recursive);
    for (u32 faults = dice.below(3); faults > 0; --faults) damage(run, dice);
    // One build has other rules. Another differs in a way that only computing shows, so no digest may vouch for it.
    const std::string build = dice.one_of({"exec", "exec", "MODELS_RULE=1 exec", "MODELS_FLIPS=1 exec"});
    if (build.starts_with("MODELS_FLIPS") || (build == "exec" && dice.below(2) == 0)) forget_code(run);
    const Files before = files_in(run);
    std::vector<std::string> rows_before;
    for (const char* log : record::log_names) rows_before.push_back(whole_part(fs::path(run) / log));

    const std::string& reader = readers[dice.below(readers.size())];
    const Outcome read = lockstep(fmt::format(fmt::runtime(reader), run), build);
    const Outcome branched = lockstep(fmt::format("resume {0} --from 12 --ticks 14 --out {0}-branch", run), build);
    const Outcome reported = lockstep(fmt::format("report {0} --out {0}.html", run), build);
    const Outcome compared = lockstep(fmt::format("compare {} {}", run, folder / "whole"), build);
    CAPTURE(seed, build, reader, read.err, branched.err, reported.err, compared.out);
    REQUIRE(files_in(run) == before);
    REQUIRE(compared.out.find("first differ") == std::string::npos);
    REQUIRE((branched.status == 0) == fs::exists(run + "-branch"));
    if (read.status == 0) {
      // A log that a crash has left short gives the rows that it has.
      REQUIRE(succeed(fmt::format(fmt::runtime(reader), folder / "whole")).out.starts_with(read.out));
    }

    const u64 total = dice.one_of({5, 40, 40, 40});
    const Outcome resumed = lockstep(
        fmt::format("resume {} --ticks {} --checkpoint-every 4 --workers {}", run, total, dice.one_of({0, 0, 0, 2})),
        build);
    CAPTURE(total, resumed.err);
    ++statuses[resumed.status];
    REQUIRE((resumed.status == 0) == (build == "exec" && total == 40));
    const Files after = files_in(run);
    if (resumed.status != 0) REQUIRE(after == before);
    for (std::size_t log = 0; resumed.status == 0 && log < rows_before.size(); ++log) {
      REQUIRE(after.at(record::log_names[log]).starts_with(rows_before[log]));
      REQUIRE(after.at(record::log_names[log]) == whole.at(record::log_names[log]));
    }
  }
  CHECK(statuses[0] > 30);
  CHECK(statuses[1] > 10);
  CHECK(statuses[2] > 30);
}

TEST_CASE("other rules are refused by name, by a cluster and by a stored run, and a branch records them") {
  const Site site;
  const std::string other = "MODELS_RULE=1 exec";
  const Process sink(site.sink("--out " + site.folder / "run"));
  Process ventilator(site.ventilator("bit-flip"));
  const Outcome refused = lockstep(site.worker(), other);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says("\"rule Rules.unused = 0\" where this executable has \"rule Rules.unused = 1\""));
  CHECK(lockstep(site.worker()).status == 0);
  CHECK(ventilator.wait().status == 0);
  eventually([&] { return !fs::exists(site.folder / "run/writer.lock"); });

  const std::string resume = "resume --ticks 20 " + site.folder / "run";
  CHECK_THAT(lockstep(resume, other).err, says("Rules.unused = 1") && says("branch with"));
  REQUIRE(lockstep(resume + " --out " + site.folder / "branch", "MODELS_NEWER=1 " + other).status == 0);
  const record::Manifest branch = record::Manifest::read(site.folder / "branch");
  CHECK(branch.parent_code == record::Manifest::read(site.folder / "run").code);
  CHECK(std::ranges::count(branch.code, "rule Rules.unused = 1") == 1);
}

TEST_CASE("a run that is refused at its start leaves nothing behind") {
  const Folder folder;
  const Outcome refused = lockstep(
      fmt::format("run epidemic --load contact={} --set first_case=9 --workers {} --out {} --hashes {} --trace {}",
                  folder.write("contacts.csv", "source,target\n0,1\n"), GENERATE(0, 2), folder / "a/b", folder / "h",
                  folder / "t"));
  CHECK(refused.status == 2);
  CHECK(files_in(folder / "").size() == 1);
}

TEST_CASE("a run that is stopped while it mends a log keeps what it has mended") {
  const Folder folder;
  succeed("run herald --ticks 150 --set milliseconds=4 --out " + folder / "run");
  const std::string events = read_file(folder / "run/events");
  fs::remove(folder / "run/events");
  Process mending("resume --checkpoint-every 5 " + folder / "run");
  eventually([&] { return fs::exists(folder / "run/held-checkpoint-10"); });
  mending.signal(SIGTERM);
  CHECK(mending.wait().status == 1);
  CHECK(events.starts_with(read_file(folder / "run/events")));
  CHECK(record::list_checkpoints(folder / "run").size() == 2);
  succeed("resume " + folder / "run");
  CHECK(read_file(folder / "run/events") == events);
}

TEST_CASE("a checkpoint whose series has another length is passed over as damaged") {
  const Folder folder;
  succeed("run life --ticks 3 --out " + folder / "run");
  const engine::Schema schema(bundled("life"), {});
  record::CheckpointWriter(folder / "run", schema).seal({.tick = 3}, record::checkpoint_path(folder / "run", 3));
  const Outcome resumed = succeed("resume --json --ticks 5 --workers 2 " + folder / "run");
  CHECK_THAT(resumed.err, says("its series is another model's"));
  CHECK(resumed.json("hash") == succeed("run life --ticks 5 --json").json("hash"));
}

/// See faulty_files.cpp.
std::string with_fault(const char* fault) {
  return fmt::format("FAULT={} LD_PRELOAD='{}' ASAN_OPTIONS=verify_asan_link_order=0 exec", fault,
                     LOCKSTEP_FAULTY_FILES);
}

TEST_CASE("file systems that lock or sync less than a local disk serve all the same, or say why not") {
  const Folder folder;
  const std::string out = " --out " + folder / "run";
  CHECK_THAT(lockstep("run life" + out, with_fault("no_locks")).err, says("cannot lock") && says("No locks available"));
  CHECK(lockstep("run life --ticks 2" + out, with_fault("no_directory_sync")).status == 0);
  CHECK(record::is_finished(folder / "run"));

  const Process first("run herald --ticks 100000 --set milliseconds=5 --out " + folder / "shared",
                      with_fault("nfs_locks"));
  eventually([&] { return fs::exists(folder / "shared/events"); });
  CHECK_THAT(lockstep("resume " + folder / "shared", with_fault("nfs_locks")).err, says("another process is writing"));
}

TEST_CASE("a new run's directory is synced into its parent") {
  const Folder folder;
  const Outcome outcome = lockstep("run life --ticks 1 --out " + folder / "a/b", with_fault("list_syncs"));
  for (const char* directory : {"a", "a/b", "a/b/checkpoints"})
    CHECK_THAT(outcome.err, says("synced " + fs::canonical(folder / directory).string() + '\n'));
  CHECK_THAT(outcome.err, says("synced " + fs::canonical(folder / "").string() + '\n'));
}

TEST_CASE("an export that fails when its file is closed, or would replace the run's input, loses nothing") {
  const Folder folder;
  const std::string birds = folder.write("birds.csv", "x,y,vx,vy\n1,2,0,1\n");
  folder.write("old.csv", "earlier");
  succeed("run flocking --ticks 2 --load bird=" + birds + " --out " + folder / "run");
  const Files before = files_in(folder / "");
  const Outcome full =
      lockstep("export " + folder / "run bird --out " + folder / "old.csv", with_fault("quota_on_close"));
  CHECK(full.status == 1);
  CHECK_THAT(full.err, says("Disk quota exceeded"));
  const Outcome refused = lockstep("export " + folder / "run bird --out " + birds);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says("is what the run loaded"));
  CHECK(files_in(folder / "") == before);
  succeed("export " + folder / "run bird --out " + folder / "old.csv");
}

TEST_CASE("a sink whose output is blocked saves the run on SIGTERM") {
  const Site site;
  const std::string pipe = site.folder / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  Process sink(site.sink("--out " + site.folder / "run") + " >" + pipe + " #");
  std::ifstream reader(pipe);
  Process ventilator(site.ventilator("herald --ticks 10000000 --set things=1"));
  const Process worker(site.worker());
  eventually([&] {
    return read_file(fmt::format("/proc/{}/syscall", sink.id())).starts_with(fmt::format("{} 0x1 ", SYS_write));
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  sink.signal(SIGTERM);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  u64 lines = 0;
  for (std::string line; std::getline(reader, line);) REQUIRE(line == fmt::format("tick {}", ++lines));
  CHECK_THAT(ventilator.wait().err, says(fmt::format("interrupted after tick {}, which is saved", lines)));
  CHECK(record::list_checkpoints(site.folder / "run").front() == lines);
}

TEST_CASE("a run whose reader goes away stops, and is saved if it has a directory") {
  const Folder folder;
  const auto first_line = [&](const std::string& options) {
    lockstep(
        fmt::format("run herald --ticks 10000000 {} 2>{} | head -1 >{} #", options, folder / "err", folder / "out"),
        "");
    CHECK(read_file(folder / "out") == "tick 1\n");
    return read_file(folder / "err");
  };
  CHECK(first_line("--workers 2") == "error: stopped, since nothing reads its output any more\n");
  for (const int workers : {0, 2}) {
    const std::string run = folder / std::to_string(workers);
    CHECK_THAT(first_line(fmt::format("--workers {} --out {}", workers, run)), says("which is saved"));
    CHECK(record::list_checkpoints(run).front() == record::StoredRun(run, {}, {}).resolve(std::nullopt));
  }
}

}  // namespace
}  // namespace lockstep::test::integrity_test
