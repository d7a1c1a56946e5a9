#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/split.hpp>
#include <filesystem>

#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"
#include "proto/messages.hpp"
#include "record/sweep.hpp"

namespace lockstep::cli {
namespace {

constexpr const char* usual_watch_port = "7700";

class Grammar {
 public:
  Grammar(CLI::App& app, Arguments& given) : app_(app), given_(given) {
    add_inspecting();
    add_running();
    add_sweep();
    add_stored();
    add_roles();
  }

 private:
  CLI::App& command(const std::string& name, const std::string& summary, const std::string& example) {
    return *app_.add_subcommand(name, summary)
                ->footer(fmt::format("Example:\n  {} {} {}", app_.get_name(), name, example));
  }

  // CLI11 would read -1 as 2^64 - 1, and 010 as 8.
  static u64 read_whole(const std::string& name, const std::string& text, u64 low, u64 high) {
    u64 value = 0;
    if (engine::parse_scalar(engine::Scalar::u64, text, &value) && value >= low && value <= high) return value;
    throw CLI::ValidationError(
        fmt::format("{} is '{}', but must be a whole number from {} to {}", name, text, low, high));
  }

  template <class T>
  static CLI::Option* whole(CLI::App& in, const std::string& name, T& target, u64 low, u64 high,
                            const std::string& help) {
    const auto take = [&target, name, low, high](const std::string& text) {
      target = static_cast<typename decltype(std::optional(target))::value_type>(read_whole(name, text, low, high));
    };
    return in.add_option_function<std::string>(name, take, help)->type_name("N");
  }

  // CLI11's own range lets nan through.
  static void seconds(CLI::App& in, const std::string& name, double& target, double low, double high,
                      const std::string& help) {
    const auto take = [&target, name, low, high](const std::string& text) {
      if (engine::parse_scalar(engine::Scalar::f64, text, &target) && target >= low && target <= high) return;
      throw CLI::ValidationError(fmt::format("{} is '{}', but must be from {} to {} seconds", name, text, low, high));
    };
    in.add_option_function<std::string>(name, take, help)->type_name("S");
  }

  static void repeatable(CLI::App& in, const std::string& name, std::vector<std::string>& target,
                         const std::string& form, const std::string& help) {
    in.add_option(name, target, help + "; repeatable")->type_name(form)->allow_extra_args(false);
  }

  /// Adds PREFIXevery and PREFIXat.
  static void ticks(CLI::App& in, const std::string& prefix, record::Ticks& target, const std::string& does) {
    whole(in, prefix + "every", target.every, 1, max_ticks, does + " every N ticks, from tick 0");
    const auto take = [&target, name = prefix + "at"](const std::vector<std::string>& texts) {
      for (const std::string& list : texts) {
        std::vector<std::string> items;
        boost::split(items, list, [](char c) { return c == ','; });
        for (const std::string& item : items) target.at.insert(read_whole(name, item, 0, max_ticks));
      }
    };
    in.add_option_function<std::vector<std::string>>(prefix + "at", take, does + " at these ticks")
        ->type_name("N,N")
        ->allow_extra_args(false);
  }

  static void kinds(CLI::App& in, const std::string& name, std::vector<std::string>& target, const std::string& help) {
    in.add_option(name, target, help)->type_name("KIND,KIND")->delimiter(',')->allow_extra_args(false);
  }

  void recording(CLI::App& in) {
    ticks(in, "--snapshot-", given_.run.snapshots, "Stores the whole world for good");
    kinds(in, "--log", given_.run.logged, "Logs only these kinds of event, or none");
  }

  void settings(CLI::App& in) { repeatable(in, "--set", given_.model.settings, "KEY=VALUE", "Sets a parameter"); }

  void inputs(CLI::App& in, const std::string& help) {
    repeatable(in, "--load", given_.model.loads, "TABLE=FILE", help);
    repeatable(in, "--column", given_.model.columns, "TABLE.COLUMN=HEADER",
               "Reads a column from the file's column with this header, or position from 1");
    repeatable(in, "--ignore-column", given_.model.ignored_columns, "TABLE.HEADER",
               "Leaves out the file's column with this header, or position from 1");
    repeatable(in, "--text-ids", given_.model.text_ids, "TABLE",
               "Reads a file's ids as text, even if the first is a number");
  }

  void model(CLI::App& in) {
    in.add_option("model", given_.model.name, "The model; `models` lists them")->required();
    settings(in);
    in.add_option("--config", given_.model.config, "Reads options and parameters from a TOML file")->type_name("FILE");
    inputs(in, "Takes a table's rows from a CSV file, an edge list or a raster");
  }

  void world(CLI::App& in) {
    model(in);
    whole(in, "--ticks", given_.run.ticks, 0, max_ticks, "How many ticks to run (default: the model's)");
    whole(in, "--seed", given_.run.seed, 0, ~u64{0}, "Seeds every random number (default: 1)");
  }

  void machine(CLI::App& in) {
    whole(in, "--threads", given_.machine.threads, 1, max_threads,
          "Threads in each process (default: the CPUs it may use)");
    simd(in);
  }

  void simd(CLI::App& in) {
    in.add_option("--simd", given_.machine.simd, "Vector code: auto, none, avx2, avx512 or neon")->type_name("SET");
  }

  void local_workers(CLI::App& in) {
    whole(in, "--workers", given_.machine.workers, 0, proto::max_workers,
          "Runs a local cluster with this many workers; 0 is one process");
  }

  void run_options(CLI::App& in) {
    in.add_flag("--json", given_.output.json, "Prints the result as one JSON object");
    in.add_flag("--strict", given_.run.strict, "Puts a barrier and a hash after every phase");
    in.add_flag("--fail-fast", given_.role.fail_fast, "Ends a cluster's run when a peer is lost, and does not recover");
    in.add_flag("--realtime", given_.run.realtime, "Paces ticks to the wall clock, and counts late ones");
    whole(in, "--checkpoint-every", given_.run.checkpoint_every, 1, max_ticks,
          "Ticks between checkpoints (default: by their cost)");
    const auto watch = [this](const std::string& where) {
      given_.run.watch = where.empty() ? usual_watch_port : where;
    };
    in.add_option_function<std::string>("--watch", watch, "Serves a live page (default: on 127.0.0.1:7700)")
        ->type_name("[[ADDRESS:]PORT]")
        ->expected(0, 1);
  }

  void outputs(CLI::App& in) {
    in.add_option("--out", given_.output.out, "Records the run in a new directory")->type_name("DIR");
    in.add_option("--trace", given_.output.trace, "Writes a timeline that Perfetto opens")->type_name("FILE");
  }

  void hashes(CLI::App& in) {
    in.add_option("--hashes", given_.output.hashes, "Writes every tick's hash to a new file, for `compare`")
        ->type_name("FILE");
  }

  void check(CLI::App& in) {
    in.add_flag("--check", given_.run.check, "Then runs it again in one process, and compares the hashes");
  }

  void role(CLI::App& in) {
    in.add_option("--key", given_.role.key, "The cluster's key, from `keygen`")->type_name("FILE")->required();
    seconds(in, "--patience", given_.role.patience, 0.1, 1e9, "Seconds to wait for a role that is away (default: 300)");
    in.add_option("--health", given_.role.health, "Touches this file every second, for `health`")->type_name("FILE");
    // A local cluster passes these to its children.
    in.add_flag("--child", given_.role.is_child)->group("");
    in.add_flag("--silent", given_.output.is_silent)->group("");
    in.add_option("--listener", given_.role.listener)->group("");
  }

  void stored(CLI::App& in) {
    in.add_option("dir", given_.path, "A run's directory")->required();
    machine(in);
  }

  void add_inspecting() {
    command("models", "Lists the models, or one model's parameters and tables", "ecosystem")
        .add_option("model", given_.model.name, "A model");
    CLI::App& plan =
        command("plan", "Shows phases, barriers and which loops are vector code", "ecosystem --format dot");
    model(plan);
    simd(plan);
    plan.add_option("--format", given_.output.format, "How to print it")->check(CLI::IsMember({"text", "json", "dot"}));
    plan.add_flag("--strict", given_.run.strict, "Shows the barriers of a strict run");
    whole(plan, "--workers", given_.machine.workers, 0, proto::max_workers, "For how many workers (default: 2)");
  }

  void add_running() {
    CLI::App& run = command("run", "Runs a model in one process, or on a local cluster",
                            "ecosystem --set creatures=1e6 --ticks 100 --workers 2");
    world(run);
    machine(run);
    local_workers(run);
    run_options(run);
    outputs(run);
    recording(run);
    hashes(run);
    check(run);
    run.add_flag("--profile", given_.run.profile, "Prints each system's share of the time, and the engine's own");
    CLI::App& verify =
        command("verify", "Runs a model under several layouts, and compares every tick", "ecosystem --ticks 50");
    world(verify);
    whole(verify, "--threads", given_.machine.threads, 1, max_threads, "Also tries this many threads");
    whole(verify, "--workers", given_.machine.workers, 0, proto::max_workers,
          "Also tries this many workers; 0 starts no cluster");
    verify.add_flag("--json", given_.output.json, "Prints the result as one JSON object");
  }

  void add_sweep() {
    CLI::App& sweep =
        command("sweep", "Runs a grid of parameters times seeds, into one table",
                "epidemic --vary transmission=0.01:0.1:0.01 --vary mean_degree=4,8 --seeds 10 --out sweeps/a");
    world(sweep);
    repeatable(sweep, "--vary", given_.sweep.varied, "KEY=A,B,C",
               "A parameter's values, or FIRST:LAST:STEP; or load.TABLE and its files");
    sweep.add_option("--points", given_.sweep.points, "Runs each row of a CSV file, whose columns are parameters")
        ->type_name("FILE");
    whole(sweep, "--average-from", given_.sweep.average_from, 0, max_ticks,
          "Adds each column's mean over the ticks from this one");
    whole(sweep, "--seeds", given_.sweep.seeds, 1, max_seeds,
          "How many seeds for each setting, counting up from --seed (default: 1)");
    ticks(sweep, "--", given_.extract.chosen, "Also writes a row");
    sweep
        .add_option("--out", given_.output.out,
                    "Keeps the sweep here, or goes on with it (default: CSV on standard output)")
        ->type_name("DIR");
    whole(sweep, "--workers", given_.machine.workers, 1, proto::max_workers,
          "Runs this many at once (default: one for each CPU)");
    machine(sweep);
    sweep.add_flag("--json", given_.output.json, "Prints the counts of runs as one JSON object")->needs("--out");
    CLI::Option* const bind =
        sweep.add_option("--bind", given_.role.bind, "Listens here for a cluster's workers, and starts none itself")
            ->type_name("ADDRESS:PORT");
    bind->needs(
        sweep.add_option("--key", given_.role.key, "The cluster's key, from `keygen`")->type_name("FILE")->needs(bind));
    bind->excludes("--workers", "--threads");
    sweep.add_option("--health", given_.role.health, "Touches this file every second, for `health`")->type_name("FILE");
  }

  void add_stored() {
    CLI::App& resume = command("resume", "Goes on with a stored run or sweep, or branches from a run's tick",
                               "runs/a --from 500 --out runs/b --set burn=10");
    stored(resume);
    whole(resume, "--ticks", given_.run.ticks, 0, max_ticks,
          "The total to reach (default: what the run was asked for)");
    whole(resume, "--from", given_.extract.tick, 0, max_ticks, "Branches from this tick, into --out");
    settings(resume);
    whole(resume, "--seed", given_.run.seed, 0, ~u64{0}, "Gives a branch another seed");
    inputs(resume, "Gives a branch another lookup table, field or network; or says where a sweep's file is now");
    local_workers(resume);
    run_options(resume);
    outputs(resume);

    CLI::App& exporter =
        command("export", "Writes a table, the series, events or hashes, or a sweep's results, as CSV or for NumPy",
                "runs/a creature --every 100 --out creatures.npy");
    stored(exporter);
    exporter
        .add_option("name", given_.other,
                    "A table, a presence table, a measure with groups, series, events, hashes or results")
        ->required();
    whole(exporter, "--tick", given_.extract.tick, 0, max_ticks, "As of this tick (default: the last)");
    ticks(exporter, "--", given_.extract.chosen, "Writes rows");
    exporter.add_flag("--presence", given_.extract.presence, "Adds a column for each presence table");
    kinds(exporter, "--kind", given_.extract.kinds, "Writes only these kinds of event");
    exporter.add_flag("--numbers", given_.extract.numbers, "Writes text ids, labels and enums as their numbers");
    exporter.add_option("--out", given_.output.out, "Writes a .csv or .npy file (default: CSV on standard output)")
        ->type_name("FILE");

    CLI::App& report = command("report", "Writes a run or sweep as one HTML page that needs nothing else", "runs/a");
    stored(report);
    report.add_option("--out", given_.output.out, "Where to write it (default: report.html in the directory)")
        ->type_name("FILE");

    CLI::App& replay =
        command("replay", "Rebuilds who is alive from the log, and checks it against the world", "runs/a --tick 100");
    stored(replay);
    whole(replay, "--tick", given_.extract.tick, 0, max_ticks, "Up to this tick (default: the last)");

    CLI::App& history = command("history", "Lists the events of one entity's life", "runs/a 42");
    history.add_option("dir", given_.path, "A run's directory")->required();
    history.add_option("id", given_.other, "The entity's id")->required();

    CLI::App& compare = command("compare", "Names the first difference between two runs", "runs/here runs/there");
    stored(compare);
    compare.add_option("other", given_.other, "Another run's directory, or only its file of hashes")->required();
  }

  void add_roles() {
    CLI::App& keygen = command("keygen", "Writes a cluster key", "cluster.key");
    keygen.add_option("file", given_.path, "Where to write it")->required();
    keygen.add_flag("--keep", given_.role.keeps_key, "Succeeds if the file already holds a key");

    command("health", "Succeeds if a role is alive", "/tmp/health")
        .add_option("file", given_.path, "The role's --health file")
        ->required();

    CLI::App& sink = command("sink", "Runs a cluster's sink", "--key cluster.key --bind 0.0.0.0:7702 --out runs/a");
    sink.add_option("--bind", given_.role.bind, "Where to listen")->type_name("ADDRESS:PORT")->required();
    outputs(sink);
    hashes(sink);
    sink.add_option("--scratch", given_.role.scratch,
                    "Without --out, keeps checkpoints here and not in a temporary directory")
        ->type_name("DIR");
    role(sink);

    CLI::App& ventilator = command("ventilator", "Runs a cluster's ventilator",
                                   "ecosystem --key cluster.key --bind 0.0.0.0:7701 --sink localhost:7702 --workers 4");
    world(ventilator);
    ventilator.add_option("--bind", given_.role.bind, "Where to listen")->type_name("ADDRESS:PORT")->required();
    ventilator.add_option("--sink", given_.role.sink, "Where the sink listens")->type_name("HOST:PORT")->required();
    whole(ventilator, "--workers", given_.machine.workers, 1, proto::max_workers,
          "Starts once this many have joined (default: 1)");
    seconds(ventilator, "--gather", given_.role.gather, 0, 1e6,
            "Also waits until none has joined for this many seconds");
    machine(ventilator);
    run_options(ventilator);
    recording(ventilator);
    check(ventilator);
    role(ventilator);

    CLI::App& worker = command("worker", "Runs one of a cluster's workers",
                               "--key cluster.key --ventilator head:7701 --sink head:7702");
    worker.add_option("--ventilator", given_.role.ventilator, "Where the ventilator listens")
        ->type_name("HOST:PORT")
        ->required();
    worker.add_option("--sink", given_.role.sink, "Where the sink listens; a sweep has none")->type_name("HOST:PORT");
    machine(worker);
    role(worker);
  }

  CLI::App& app_;
  Arguments& given_;
};

/// An unset shell variable in quotes leaves an empty word.
void check_none_empty(const std::vector<std::string>& words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (word.starts_with("--") && word.find('=') == word.size() - 1)
      engine::refuse("{} is given an empty value", word.substr(0, word.size() - 1));
    if (!word.empty()) continue;
    if (index != 0 && words[index - 1].starts_with("--"))
      engine::refuse("{} is given an empty value", words[index - 1]);
    engine::refuse("argument {} is empty", index + 1);
  }
}

/// Without the quotes it leaves none, and the next option would be taken for the value.
void check_values(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& value : option->results()) {
      if (option->nonpositional() && value.starts_with("--"))
        engine::refuse("{} needs a value, but is followed by {}", option->get_name(), value);
    }
  }
}

/// In `run --watch life --json`, the word after the option is the model and not its port.
bool watch_may_have_taken_name(const std::vector<std::string>& words) {
  const auto option = std::ranges::find(words, "--watch");
  return words.end() - option >= 2 && option[1].find_first_not_of("0123456789") != std::string::npos;
}

std::variant<Arguments, int> parse_words(const std::string& name, std::vector<std::string> words) {
  CLI::App app("Simulates large worlds of entities: one model and seed give one world, bit for bit.", name);
  app.footer(fmt::format("Example:\n  {} run ecosystem --workers 2 --check", name));
  app.set_version_flag("--version", "lockstep " + record::this_build().at("lockstep"));
  app.require_subcommand(1);
  Arguments given;
  const Grammar grammar(app, given);
  std::vector<std::string> commands;
  for (const CLI::App* command : std::as_const(app).get_subcommands({})) commands.push_back(command->get_name());
  if (words.empty()) {
    std::cerr << app.help();
    return 2;
  }
  if (words[0][0] != '-' && std::ranges::count(commands, words[0]) == 0)
    engine::refuse("there is no command '{}'; {}", words[0], engine::suggest(words[0], commands));
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    if (dynamic_cast<const CLI::RequiredError*>(&error) == nullptr || !watch_may_have_taken_name(words))
      return app.exit(error) == 0 ? 0 : 2;
    words.insert(std::ranges::find(words, "--watch") + 1, usual_watch_port);
    return parse_words(name, std::move(words));
  }
  check_values(*app.get_subcommands().front());
  given.command = app.get_subcommands().front()->get_name();
  return given;
}

}  // namespace

std::variant<Arguments, int> parse_arguments(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  check_none_empty(words);
  return parse_words(std::filesystem::path(argv[0]).filename(), std::move(words));
}

}  // namespace lockstep::cli
