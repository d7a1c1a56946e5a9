#include "ventilator/sweep_dispatcher.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/errors.hpp"
#include "engine/base/self_check.hpp"

namespace lockstep::ventilator {
namespace {

using namespace proto;

constexpr u32 most_deaths_of_a_run = 3;
constexpr std::size_t longest_error = 1000;

}  // namespace

SweepDispatcher::SweepDispatcher(Transport& transport, const record::Sweep& sweep, std::deque<u64> runs,
                                 Prepare prepare, Take take)
    : Role(transport),
      sweep_(sweep),
      waiting_(std::move(runs)),
      prepare_(std::move(prepare)),
      take_(std::move(take)),
      arithmetic_(engine::floating_point_check(engine::Simd::none)) {
  for (const engine::Field& column : sweep.series) columns_.emplace(column.name, engine::count_of(columns_));
}

void SweepDispatcher::receive(Peer from, Message message, Time /*now*/) {
  if (const auto* hello = std::get_if<Hello>(&message); hello != nullptr && accepts(from, *hello, "sweep")) {
    if (!hello->is_worker) return send(from, Fail{2, "the address given as --sink is a sweep's"});
    spdlog::info("worker {} joined", hello->name);
    workers_[from] = {hello->name};
  }
  const auto found = workers_.find(from);
  if (found == workers_.end()) return;
  WorkerState& worker = found->second;
  if (std::holds_alternative<Credit>(message) && worker.loading) worker.loading->credit();
  if (std::holds_alternative<Leave>(message)) worker.leaving = true;
  if (auto* outcome = std::get_if<Outcome>(&message); outcome != nullptr && worker.run == outcome->run)
    conclude(worker, std::move(*outcome));
  if (const auto* crash = std::get_if<Crash>(&message)) {
    if (worker.run) conclude(worker, {*worker.run, crash->where});
    workers_.erase(found);
  } else if (const auto* failure = std::get_if<Fail>(&message)) {
    spdlog::warn("worker {} was refused or gave up: {}", worker.name, failure->reason);
    if (worker.run) waiting_.push_front(*worker.run);
    workers_.erase(found);
  }
}

void SweepDispatcher::lose(const LinkEvent& loss, Time /*now*/) {
  auto lost = workers_.extract(loss.peer);
  if (!lost || !lost.mapped().run) return;
  const u64 run = *lost.mapped().run;
  if (loss.loss == Loss::closed) ++deaths_[run];
  if (deaths_[run] == most_deaths_of_a_run) {
    return conclude(lost.mapped(),
                    {run, fmt::format("its worker died {} times; it may need more memory", most_deaths_of_a_run)});
  }
  spdlog::warn("lost worker {}: {}; run {} goes to another", lost.mapped().name, loss.how, run);
  waiting_.push_front(run);
}

void SweepDispatcher::conclude(WorkerState& worker, Outcome outcome) {
  worker.run.reset();
  outcome.error.resize(std::min(outcome.error.size(), longest_error));
  if (outcome.error.empty()) {
    for (const engine::Field& column : sweep_.columns_of(*worker.setting.schema))
      outcome.columns.push_back(columns_.at(column.name));
    outcome.columns.resize(engine::series_width(outcome.columns.size()), engine::none);
  }
  take_(outcome);
  ++taken_;
}

void SweepDispatcher::worker_out(Peer peer, WorkerState& worker) {
  const u64 run = waiting_.front();
  waiting_.pop_front();
  Setting setting;
  try {
    setting = prepare_(run);
  } catch (const UsageError& error) {
    return conclude(worker, {run, error.what()});
  }
  const engine::Schema& schema = *setting.schema;
  const record::RunSpec spec{.model = schema.name,
                             .settings = schema.settings,
                             .inputs = {},
                             .seed = sweep_.seed_of(run),
                             .ticks = sweep_.ticks.value_or(schema.spec.default_ticks)};
  const bool brings_inputs = !schema.settings.loaded.empty() && setting.inputs != worker.setting.inputs;
  send(peer, SweepRun{run,
                      {spec, schema.describe(), arithmetic_},
                      sweep_.rows,
                      setting.inputs->origin(schema).first_free,
                      brings_inputs,
                      sweep_.average_from});
  worker.run = run;
  worker.setting = std::move(setting);
  if (!brings_inputs) return;
  worker.loading.emplace(std::make_unique<engine::InputSource>(*worker.setting.inputs), schema,
                         engine::even_partition(schema, {}, 1), std::vector{peer});
}

Time SweepDispatcher::act(Time /*now*/) {
  bool is_busy = false;
  for (auto& [peer, worker] : workers_) {
    while (!worker.run && !worker.leaving && !waiting_.empty()) worker_out(peer, worker);
    if (worker.loading && worker.loading->pump(*this)) worker.loading.reset();
    is_busy |= worker.run.has_value();
  }
  const bool is_over = !is_busy && waiting_.empty();
  std::erase_if(workers_, [&](const auto& entry) {
    const bool goes = is_over || (entry.second.leaving && !entry.second.run);
    if (goes) send(entry.first, Finish{});
    return goes;
  });
  if (is_over) end({});
  return Time::max();
}

void SweepDispatcher::fail(Ending ending) {
  for (const auto& worker : workers_) send(worker.first, Fail{ending.status, ending.reason});
  end(std::move(ending));
}

}  // namespace lockstep::ventilator
