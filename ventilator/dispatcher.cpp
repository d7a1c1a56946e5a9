#include "ventilator/dispatcher.hpp"

#include <spdlog/spdlog.h>

#include "engine/names.hpp"
#include "engine/self_check.hpp"

namespace lockstep::ventilator {
namespace {

using namespace proto;

constexpr u32 most_deaths_of_a_run = 3;
constexpr std::size_t longest_error = 1000;

}  // namespace

Dispatcher::Dispatcher(Transport& transport, const record::Sweep& sweep, std::deque<u64> runs, Prepare prepare,
                       Take take)
    : Role(transport),
      sweep_(sweep),
      waiting_(std::move(runs)),
      prepare_(std::move(prepare)),
      take_(std::move(take)),
      arithmetic_(engine::floating_point_check(engine::Simd::none)) {}

void Dispatcher::receive(Peer from, Message message, Time /*now*/) {
  if (const auto* hello = std::get_if<Hello>(&message); hello != nullptr && accepts(from, *hello, "sweep")) {
    if (!hello->is_worker) return send(from, Fail{2, "the address given as --sink is a sweep's"});
    spdlog::info("worker {} joined", hello->name);
    hands_[from] = {hello->name};
  }
  const auto found = hands_.find(from);
  if (found == hands_.end()) return;
  Hand& hand = found->second;
  if (std::holds_alternative<Credit>(message) && hand.loading) hand.loading->credit();
  if (std::holds_alternative<Leave>(message)) hand.leaving = true;
  if (auto* outcome = std::get_if<Outcome>(&message); outcome != nullptr && hand.run == outcome->run)
    conclude(hand, std::move(*outcome));
  if (const auto* crash = std::get_if<Crash>(&message)) {
    if (hand.run) conclude(hand, {*hand.run, crash->where});
    hands_.erase(found);
  } else if (const auto* failure = std::get_if<Fail>(&message)) {
    spdlog::warn("worker {} was refused or gave up: {}", hand.name, failure->reason);
    if (hand.run) waiting_.push_front(*hand.run);
    hands_.erase(found);
  }
}

void Dispatcher::lose(const Happening& loss, Time /*now*/) {
  auto lost = hands_.extract(loss.peer);
  if (!lost || !lost.mapped().run) return;
  const u64 run = *lost.mapped().run;
  if (loss.loss == Loss::closed && ++deaths_[run] == most_deaths_of_a_run) {
    return conclude(lost.mapped(),
                    {run, fmt::format("its worker died {} times; it may need more memory", most_deaths_of_a_run)});
  }
  spdlog::warn("lost worker {}: {}; run {} goes to another", lost.mapped().name, loss.how, run);
  waiting_.push_front(run);
}

void Dispatcher::conclude(Hand& hand, Outcome outcome) {
  hand.run.reset();
  outcome.error.resize(std::min(outcome.error.size(), longest_error));
  if (outcome.error.empty()) {
    for (const engine::Field& column : series_columns(*hand.setting.schema))
      outcome.columns.push_back(engine::index_by_name(sweep_.series, column.name, "column"));
    outcome.columns.resize(engine::series_width(outcome.columns.size()), engine::none);
  }
  take_(outcome);
  ++taken_;
}

void Dispatcher::hand_out(Peer peer, Hand& hand) {
  const u64 run = waiting_.front();
  waiting_.pop_front();
  Setting setting;
  try {
    setting = prepare_(run);
  } catch (const UsageError& error) {
    return conclude(hand, {run, error.what()});
  }
  const engine::Schema& schema = *setting.schema;
  const record::Recipe recipe{.model = schema.name,
                              .settings = schema.settings,
                              .inputs = {},
                              .seed = sweep_.seed_of(run),
                              .ticks = sweep_.ticks.value_or(schema.spec.default_ticks)};
  const bool brings_inputs = !sweep_.files.empty() && setting.inputs != hand.setting.inputs;
  send(peer, Trial{run,
                   {recipe, schema.describe(), arithmetic_},
                   sweep_.rows,
                   setting.inputs->origin(schema).first_free,
                   brings_inputs});
  hand.run = run;
  hand.setting = std::move(setting);
  if (!brings_inputs) return;
  hand.loading.emplace(std::make_unique<engine::InputSource>(*hand.setting.inputs), schema,
                       engine::even_partition(schema, {}, 1), std::vector{peer});
}

Time Dispatcher::act(Time /*now*/) {
  bool is_busy = false;
  for (auto& [peer, hand] : hands_) {
    while (!hand.run && !hand.leaving && !waiting_.empty()) hand_out(peer, hand);
    if (hand.loading && hand.loading->pump(*this)) hand.loading.reset();
    is_busy |= hand.run.has_value();
  }
  const bool is_over = !is_busy && waiting_.empty();
  std::erase_if(hands_, [&](const auto& entry) {
    const bool goes = is_over || (entry.second.leaving && !entry.second.run);
    if (goes) send(entry.first, Finish{});
    return goes;
  });
  if (is_over) end({});
  return Time::max();
}

void Dispatcher::fail(Ending ending) {
  for (const auto& hand : hands_) send(hand.first, Fail{ending.status, ending.reason});
  end(std::move(ending));
}

}  // namespace lockstep::ventilator
