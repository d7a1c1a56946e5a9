#include "record/recorder.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/bytes.hpp"
#include "engine/base/errors.hpp"

namespace lockstep::record {

namespace {

constexpr std::string_view trace_opening = R"([{"ph":"M","pid":0,"name":"process_name","args":{"name":"lockstep"}})";

/// Before anything is written, so that a mistake in one path neither destroys a file nor uses up the directory.
void check_paths(const Outputs& outputs, bool may_go_on) {
  const auto place = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path) / ""); };
  for (const fs::path& path : {outputs.trace, outputs.hashes}) {
    if (path.empty()) continue;
    const fs::path parent = fs::absolute(path).parent_path();
    const bool is_in_run = !outputs.directory.empty() && place(parent) / "" == place(outputs.directory) / "";
    if (is_in_run && (!path.has_extension() || path.stem() == "manifest")) {
      engine::refuse("{} could be one of the run's own files; give it another name, with an extension", path.string());
    }
    if (!is_in_run && !fs::is_directory(parent))
      engine::refuse("cannot write {}: there is no such directory", path.string());
  }
  if (!may_go_on && !outputs.hashes.empty() && fs::exists(outputs.hashes))
    engine::refuse("{} exists; --hashes needs a new file", outputs.hashes.string());
  if (!fs::is_regular_file(outputs.trace)) return;
  std::string opening(trace_opening.size(), '\0');
  opening.resize(File(outputs.trace, "rb").read(opening.data(), opening.size()));
  if (!trace_opening.starts_with(opening))
    engine::refuse("{} exists and is not a trace; give --trace another file", outputs.trace.string());
}

}  // namespace

TraceWriter::TraceWriter(const fs::path& path) : file_(path, "wb") { write(std::string(trace_opening)); }

void TraceWriter::write(const std::string& event) { file_.write(event.data(), event.size()); }

// Names need no escaping: they are made of checked names and plain words.
void TraceWriter::add(const engine::Span& span, u64 tick) {
  if (named_.insert(span.slice).second) {
    write(
        fmt::format(",\n"
                    R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":"slice {}"}}}})",
                    span.slice + 1, span.slice));
  }
  const auto microseconds = [](u64 from, u64 to) { return static_cast<double>(static_cast<i64>(to - from)) / 1000; };
  write(
      fmt::format(",\n"
                  R"({{"ph":"X","pid":{},"tid":{},"name":"{}","ts":{:.3f},"dur":{:.3f},"args":{{"tick":{}}}}})",
                  span.slice + 1, span.thread + 1, span.name, microseconds(began_, span.begin),
                  microseconds(span.begin, span.end), tick));
}

void TraceWriter::finish() {
  write("]\n");
  file_.close();
}

Recorder::Recorder(const engine::Schema& schema, const RunSpec& spec, const Outputs& outputs, Reopen reopen)
    : outputs_(outputs) {
  const bool has_run = fs::exists((outputs.directory.empty() ? outputs.scratch : outputs.directory) / "manifest.json");
  check_paths(outputs, reopen == Reopen::always || (reopen == Reopen::if_unfinished && has_run));
  if (!outputs.directory.empty() || !outputs.scratch.empty()) open_run(schema, spec, outputs, reopen);
  appends_hashes_ = reopen == Reopen::always || start() != nullptr;
  if (!run_ || !fs::exists(run_->directory() / released_name)) return;
  try {
    FrameReader reader(run_->directory() / released_name, "block");
    if (const auto frame = reader.next()) released_ = engine::ByteReader(*frame).take<u64>();
  } catch (const Damage& damage) {
    spdlog::warn("{}, so some output may appear again", damage.what());
  }
}

void Recorder::open_run(const engine::Schema& schema, const RunSpec& spec, const Outputs& outputs, Reopen reopen) {
  const bool keeps_logs = !outputs.directory.empty();
  const fs::path& directory = keeps_logs ? outputs.directory : outputs.scratch;
  if (!keeps_logs && !spec.snapshots.empty()) engine::refuse("snapshots need --out, on a cluster at the sink");
  Manifest manifest(schema, spec.seed, spec.ticks, spec.inputs);
  manifest.snapshots = spec.snapshots;
  manifest.logged = spec.logged;
  manifest.names = keeps_logs ? spec.names : nullptr;
  manifest.has_names = manifest.names != nullptr;
  bool goes_on = spec.resumes;
  if (!goes_on && reopen != Reopen::never && fs::exists(directory / "manifest.json")) {
    const auto identity = [](const Manifest& run) {
      return std::tie(run.model, run.seed, run.ticks, run.parameters, run.inputs, run.parent, run.snapshots,
                      run.logged);
    };
    const Manifest stored = Manifest::read(directory);
    goes_on = identity(stored) == identity(manifest) && (reopen == Reopen::always || !is_finished(directory));
  }
  if (!keeps_logs && fs::exists(directory / "manifest.json") &&
      (!goes_on || fs::exists(directory / log_names[hashes_log]))) {
    engine::refuse("{} holds another run; empty it, or give another --scratch", directory.string());
  }
  if (goes_on) {
    run_.emplace(directory, schema, spec.ticks, keeps_logs, !spec.resumes);
    run_->keep_names(manifest.names);
  } else {
    run_.emplace(directory, schema, manifest, keeps_logs);
  }
}

// Only once there is a tick to write, so that a run that is refused at its start leaves no file.
void Recorder::open_files() {
  if (!outputs_.trace.empty() && !trace_) trace_.emplace(outputs_.trace);
  const fs::path& path = outputs_.hashes;
  if (path.empty() || hashes_) return;
  if (!appends_hashes_ || !fs::exists(path)) {
    hashes_.emplace(path, "wbx");
    return;
  }
  LogReader reader(path);
  while (reader.skip()) continue;
  hashed_ = reader.tick();
  hashes_.emplace(path, "ab").truncate(reader.position());
}

void Recorder::rewind(u64 released) {
  released_ = std::max(released_, released);
  run_.value().rewind();
}

// The note comes first, so a crash in between loses one tick's lines and never repeats them.
void Recorder::release_lines(const engine::TickRecord& record) {
  released_ = record.tick + 1;
  if (run_ && run_->has_committed()) {
    const fs::path path = run_->directory() / released_name;
    if (!released_file_) released_file_.emplace(path, fs::exists(path) ? "r+b" : "wb");
    released_file_->seek(0);
    write_frame(*released_file_, 0, std::as_bytes(std::span(&released_, 1)));
    released_file_->flush();
  }
  for (const std::string& line : record.lines) *outputs_.lines << line << '\n';
  if (outputs_.lines->flush()) return;
  has_lost_reader_ = errno == EPIPE || errno == EIO;
  if (!has_lost_reader_) throw std::system_error(errno, std::generic_category(), "cannot write the model's output");
  outputs_.lines = nullptr;
}

void Recorder::configure(engine::Options& options) const {
  options.hashing |= run_ || !outputs_.hashes.empty();
  options.logging = run_.has_value();
  options.tracing = !outputs_.trace.empty();
}

void Recorder::add(const engine::TickRecord& record) {
  open_files();
  if (run_) {
    run_->add(record);
    // So that others can read a run while it goes on.
    if (const auto now = engine::tuning.now(); now - flushed_ > std::chrono::milliseconds(200)) {
      run_->flush();
      flushed_ = now;
    }
  }
  if (hashes_ && record.tick > hashed_)
    engine::refuse("{} lacks the hashes from tick {} on, which this run is past", hashes_->path().string(), hashed_);
  if (hashes_ && record.tick == hashed_) {
    write_hash(*hashes_, record);
    hashes_->flush();
    ++hashed_;
  }
  if (outputs_.lines != nullptr && !record.lines.empty() && record.tick >= released_) release_lines(record);
  if (!trace_) return;
  for (const engine::Span& span : record.spans) trace_->add(span, record.tick);
}

void Recorder::finish(bool has_stopped) {
  open_files();
  if (run_) run_->close(has_stopped);
  if (hashes_) hashes_->close();
  if (trace_) trace_->finish();
}

}  // namespace lockstep::record
