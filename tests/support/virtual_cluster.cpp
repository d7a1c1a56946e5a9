#include "tests/support/virtual_cluster.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/errors.hpp"
#include "sink/sink.hpp"
#include "ventilator/ventilator.hpp"
#include "worker/worker.hpp"

namespace lockstep::test {
namespace {

using namespace proto;

constexpr Seconds patience(300);
constexpr double upkeep_gap = 0.1;

/// The engine's clock. Each reading takes a while, and longer on some machines, so that they seem to differ in speed.
Time engine_time;
Time::duration engine_time_step;
Time read_engine_clock() { return engine_time += engine_time_step; }

template <class Base>
class Sabotaged : public Base {
 public:
  using Base::Base;
  VirtualCluster::Sabotage sabotage;

 protected:
  [[nodiscard]] bool is_stale(u64 stamped) const override {
    return !sabotage.ignores_epochs && Base::is_stale(stamped);
  }
};

class SabotagedSink : public Sabotaged<sink::Sink> {
 public:
  using Sabotaged::Sabotaged;

 protected:
  // As if each barrier were released before the last slice's parcels had come.
  void merge(std::span<engine::Bundle> bundles) override {
    if (sabotage.releases_early) bundles.back().parcels.clear();
    Sink::merge(bundles);
  }
};

}  // namespace

class VirtualCluster::Machine : public Wire {
 public:
  Machine(VirtualCluster& cluster, u32 index)
      : number(index), life(++cluster.lives_), board(*this, life << 32, patience), cluster_(cluster) {}

  void transmit(const Route& route, std::span<const std::byte> frame) override {
    cluster_.transmit(*this, route, frame);
  }

  template <class Kind>
  void play(Sabotage sabotage, auto&&... arguments) {
    auto made = std::make_unique<Kind>(board, std::forward<decltype(arguments)>(arguments)...);
    made->sabotage = sabotage;
    role = std::move(made);
  }

  [[nodiscard]] bool is_running() const { return role && !role->ending(); }
  [[nodiscard]] std::string name() const { return fmt::format("{} {}", number, life); }

  u32 number;
  u64 life;
  Switchboard board;
  std::unique_ptr<Role> role;
  Time due, frozen_until;
  int interrupts = 0;

 private:
  VirtualCluster& cluster_;
};

VirtualCluster::VirtualCluster(std::span<const Definition> models, const record::RunSpec& spec, record::Outputs outputs,
                               u32 workers, u64 seed, Sabotage sabotage)
    : models_(models),
      schema_(models[engine::index_by_name(models, spec.model, "model")], spec.settings),
      spec_(spec),
      inputs_(schema_),
      outputs_(std::move(outputs)),
      workers_(workers),
      sabotage_(sabotage),
      dice_(seed) {
  spdlog::set_level(spdlog::level::off);
  outputs_.lines = &lines;
  for (u32 machine = 0; machine < first_worker + workers; ++machine)
    after(dice_.uniform(0, 0.05), [this, machine] { start(machine); });
}

VirtualCluster::~VirtualCluster() = default;

void VirtualCluster::restart_failed() {
  for (auto& [number, machine] : machines_) {
    if (ending(number).value_or(Ending{}).status == 0) continue;
    machine->role.reset();
    start(number);
  }
}

void VirtualCluster::after(double seconds, std::function<void()> event) {
  events_.emplace(proto::after(now_, Seconds(seconds)), std::move(event));
}

void VirtualCluster::start(u32 number) {
  std::unique_ptr<Machine>& machine = machines_[number];
  if (machine && machine->role) return;
  machine = std::make_unique<Machine>(*this, number);
  if (number != sink) machine->board.dial(sink_peer, "the sink", now_);
  if (number == ventilator) {
    const record::RunOptions run_options{.checkpoint_every = 7};
    machine->play<Sabotaged<ventilator::Ventilator>>(sabotage_, schema_, spec_, inputs_, run_options,
                                                     ventilator::ClusterOptions{.workers = workers_});
  } else if (number == sink) {
    machine->play<SabotagedSink>(sabotage_, models_, outputs_, patience);
  } else {
    machine->board.dial(ventilator_peer, "the ventilator", now_);
    const engine::Options options{.chunk_rows = number % 2 * 8};
    machine->play<Sabotaged<worker::Worker>>(sabotage_, models_, options, machine->name());
  }
  heartbeat(number, machine->life);
}

void VirtualCluster::crash(u32 number, bool silently) {
  if (!machines_.contains(number) || !machines_[number]->is_running()) return;
  machines_[number]->role.reset();
  if (silently) return;
  for (const auto& entry : machines_) {
    after(weather.delay, [this, number, other = entry.first, name = machines_[number]->name()] {
      machines_[other]->board.note_closed({std::nullopt, name}, now_);
      if (number < first_worker) machines_[other]->board.note_closed({number}, now_);
    });
  }
}

void VirtualCluster::freeze(u32 number, double seconds) {
  if (machines_.contains(number)) machines_[number]->frozen_until = proto::after(now_, Seconds(seconds));
}

void VirtualCluster::cut(u32 from, u32 to, double seconds) {
  cut_until_[{from, to}] = proto::after(now_, Seconds(seconds));
}

void VirtualCluster::stall(u32 from, u32 to, double seconds) {
  last_arrival_[{from, to}] = std::max(last_arrival_[{from, to}], proto::after(now_, Seconds(seconds)));
}

void VirtualCluster::interrupt(u32 number) {
  if (machines_.contains(number)) ++machines_[number]->interrupts;
}

void VirtualCluster::transmit(const Machine& from, const Route& route, std::span<const std::byte> sent) {
  const auto to = static_cast<u32>(route.dialled ? *route.dialled : std::stoul(route.caller));
  const std::pair way(from.number, to);
  if (now_ < cut_until_[way] || (*dice_).chance(weather.loss)) return;
  std::vector<std::byte> frame(sent.begin(), sent.end());
  const Message message = decode(frame).second;
  const auto* const task = std::get_if<Task>(&message);
  const auto* const bulk = std::get_if<BulkParcels>(&message);
  counts.boundary_moves += task != nullptr && task->first_tick > 2 && !task->partition.cuts.empty() ? 1 : 0;
  counts.overflows += bulk != nullptr && bulk->purpose == BulkParcels::Purpose::barrier ? 1 : 0;
  tamper(from.number, frame);
  const Route back = route.dialled ? Route{std::nullopt, from.name()} : Route{from.number};
  const auto deliver = [this, to, route, back, frame] {
    if (!machines_.contains(to)) return;
    Machine& machine = *machines_[to];
    if (!machine.is_running() || (!route.dialled && route.caller != machine.name())) return;
    digest_ = detail::mix(digest_ + to + static_cast<u64>(now_.time_since_epoch().count()));
    machine.board.take(back, frame, std::max(now_, machine.frozen_until));
    wake(to);
  };
  Time& arrival = last_arrival_[way];
  arrival = std::max(arrival, proto::after(now_, Seconds(dice_.uniform(0, weather.delay))));
  const auto much_later = [&] { return proto::after(arrival, Seconds(dice_.uniform(0, 3))); };
  events_.emplace((*dice_).chance(weather.reordering) ? much_later() : arrival, deliver);
  if ((*dice_).chance(weather.duplication)) events_.emplace(much_later(), deliver);
}

void VirtualCluster::wake(u32 number) {
  Machine& machine = *machines_[number];
  while (machine.is_running() && now_ >= machine.frozen_until &&
         (!machine.board.pending().empty() || machine.interrupts != 0 || machine.due <= now_)) {
    engine_time_step = std::chrono::microseconds(number % 3 == 0 ? 1000 : 100);
    around_step(number, [&] {
      machine.due = machine.role->step(machine.board.hand_over(), std::exchange(machine.interrupts, 0), now_);
    });
  }
}

void VirtualCluster::heartbeat(u32 number, u64 life) {
  Machine& machine = *machines_[number];
  if (machine.life != life || !machine.is_running()) return;
  if (now_ >= machine.frozen_until) machine.board.keep_up(now_);
  wake(number);
  after(upkeep_gap, [this, number, life] { heartbeat(number, life); });
}

void VirtualCluster::run(double seconds) {
  struct Restore {
    ~Restore() {
      engine::tuning = {};
      record::File::room_for = nullptr;
    }
  } const restore;
  engine::tuning = {.parcel_bytes = parcel_bytes, .now = read_engine_clock};
  record::File::room_for = [this](std::size_t bytes) {
    const std::size_t room = std::min(bytes, disk_room_.value_or(bytes));
    if (disk_room_) disk_room_ = room < bytes ? std::nullopt : std::optional(*disk_room_ - room);
    return room;
  };
  for (Time limit = proto::after(now_, Seconds(seconds)); !events_.empty() && now_ < limit;) {
    if (ending(ventilator)) limit = std::min(limit, proto::after(now_, Seconds(1)));
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
}

std::optional<Ending> VirtualCluster::ending(u32 number) const {
  const auto machine = machines_.find(number);
  return machine != machines_.end() && machine->second->role ? machine->second->role->ending() : std::nullopt;
}

const record::Summary& VirtualCluster::summary() const {
  return dynamic_cast<const ventilator::Ventilator&>(*machines_.at(ventilator)->role).summary();
}

}  // namespace lockstep::test
