#include "record/recorder.hpp"

#include <fmt/core.h>

namespace lockstep::record {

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

Recorder::Recorder(const engine::Schema& schema, const Recipe& recipe, const Outputs& outputs) : lines_(outputs.lines) {
  if (!outputs.trace.empty()) trace_.emplace(outputs.trace);
  if (!outputs.hashes.empty()) hashes_.emplace(outputs.hashes, "wbx");
  if (recipe.resumes) {
    run_.emplace(outputs.directory, schema, recipe.ticks);
  } else if (!outputs.directory.empty()) {
    run_.emplace(outputs.directory, schema, Manifest(schema, recipe.seed, recipe.ticks, recipe.inputs));
  }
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
  if (hashes_) write_hash(*hashes_, record);
  if (lines_ != nullptr && !record.lines.empty()) {
    for (const std::string& line : record.lines) *lines_ << line << '\n';
    if (!lines_->flush()) throw std::runtime_error("cannot write the model's output");
  }
  if (!trace_) return;
  for (const engine::Span& span : record.spans) trace_->add(span, record.tick);
}

void Recorder::finish() {
  if (run_) run_->flush();
  if (hashes_) hashes_->flush();
  if (trace_) trace_->finish();
}

}  // namespace lockstep::record
