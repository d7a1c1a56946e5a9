#include "record/recorder.hpp"

#include <spdlog/spdlog.h>

#include "engine/bytes.hpp"

namespace lockstep::record {

/// Holds the first tick whose lines have not been printed.
constexpr const char* released_name = "released";

TraceWriter::TraceWriter(const fs::path& path) : file_(path, "wb") {
  write(R"([{"ph":"M","pid":0,"name":"process_name","args":{"name":"lockstep"}})");
}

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
  file_.flush();
}

Recorder::Recorder(const engine::Schema& schema, const Recipe& recipe, const Outputs& outputs, Reopen reopen)
    : lines_(outputs.lines) {
  if (!outputs.directory.empty() || !outputs.scratch.empty()) open_run(schema, recipe, outputs, reopen);
  if (!outputs.trace.empty()) trace_.emplace(outputs.trace);
  if (!outputs.hashes.empty()) open_hashes(outputs.hashes, reopen == Reopen::always || start() != nullptr);
  if (!run_ || !fs::exists(run_->directory() / released_name)) return;
  try {
    FrameReader reader(run_->directory() / released_name, "block");
    if (const auto frame = reader.next()) released_ = engine::ByteReader(*frame).take<u64>();
  } catch (const Damage& damage) {
    spdlog::warn("{}, so some output may appear again", damage.what());
  }
}

void Recorder::open_run(const engine::Schema& schema, const Recipe& recipe, const Outputs& outputs, Reopen reopen) {
  const bool keeps_logs = !outputs.directory.empty();
  const fs::path& directory = keeps_logs ? outputs.directory : outputs.scratch;
  const Manifest manifest(schema, recipe.seed, recipe.ticks, recipe.inputs);
  bool goes_on = recipe.resumes;
  if (!goes_on && reopen != Reopen::never && fs::exists(directory / "manifest.json")) {
    const auto identity = [](const Manifest& run) {
      return std::tie(run.model, run.seed, run.ticks, run.parameters, run.inputs, run.parent);
    };
    const Manifest stored = Manifest::read(directory);
    goes_on = identity(stored) == identity(manifest) && (reopen == Reopen::always || !is_finished(directory));
  }
  if (goes_on) {
    run_.emplace(directory, schema, recipe.ticks, keeps_logs, !recipe.resumes);
  } else {
    run_.emplace(directory, schema, manifest, keeps_logs);
  }
}

void Recorder::open_hashes(const fs::path& path, bool goes_on) {
  if (!goes_on || !fs::exists(path)) return static_cast<void>(hashes_.emplace(path, "wbx"));
  LogReader reader(path);
  while (reader.skip()) continue;
  hashed_ = reader.tick();
  hashes_.emplace(path, "ab").truncate(reader.position());
}

std::unique_ptr<engine::ParcelSource> Recorder::read_start() const {
  return std::make_unique<CheckpointReader>(checkpoint_path(run_.value().directory(), start()->tick));
}

void Recorder::rewind(u64 released) {
  released_ = std::max(released_, released);
  run_.value().rewind();
}

// The note comes first, so a crash in between loses one tick's lines and never repeats them.
void Recorder::release_lines(const engine::TickRecord& record) {
  released_ = record.tick + 1;
  if (run_) {
    const fs::path path = run_->directory() / released_name;
    if (!released_file_) released_file_.emplace(path, fs::exists(path) ? "r+b" : "wb");
    released_file_->seek(0);
    write_frame(*released_file_, 0, std::as_bytes(std::span(&released_, 1)));
    released_file_->flush();
  }
  for (const std::string& line : record.lines) *lines_ << line << '\n';
  if (!lines_->flush()) throw std::runtime_error("cannot write the model's output");
}

void Recorder::configure(engine::Options& options) const {
  options.hashing |= run_ || hashes_;
  options.logging = run_.has_value();
  options.tracing = trace_.has_value();
}

void Recorder::add(const engine::TickRecord& record) {
  if (run_) {
    run_->add(record);
    // So that others can read a run while it goes on.
    if (const auto now = std::chrono::steady_clock::now(); now - flushed_ > std::chrono::milliseconds(200)) {
      run_->flush();
      flushed_ = now;
    }
  }
  if (hashes_ && record.tick == hashed_) {
    write_hash(*hashes_, record);
    hashes_->flush();
    ++hashed_;
  }
  if (lines_ != nullptr && !record.lines.empty() && record.tick >= released_) release_lines(record);
  if (!trace_) return;
  for (const engine::Span& span : record.spans) trace_->add(span, record.tick);
}

void Recorder::finish() {
  if (run_) run_->flush();
  if (trace_) trace_->finish();
}

}  // namespace lockstep::record
