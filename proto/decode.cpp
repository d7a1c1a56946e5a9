// Cap'n Proto checks a message only as it is read, so all of it is read here, before any role sees it.
#include <capnp/serialize.h>

#include <cmath>

#include "proto/messages.hpp"
#include "wire.capnp.h"

namespace lockstep::proto {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("it has ") + what);
}

template <class Enum>
Enum checked(u8 value, Enum last) {
  require(value <= static_cast<u8>(last), "a kind that this version does not know");
  return static_cast<Enum>(value);
}

auto each(const auto& list, auto convert) {
  std::vector<decltype(convert(list[0]))> items;
  for (const auto item : list) items.push_back(convert(item));
  return items;
}

std::string text(capnp::Text::Reader value) { return {value.cStr(), value.size()}; }

std::vector<u64> words(capnp::List<u64>::Reader list) {
  return each(list, [](u64 word) { return word; });
}

record::Facts facts(capnp::List<wire::Fact>::Reader list) {
  record::Facts result;
  for (const auto fact : list) result[text(fact.getName())] = text(fact.getValue());
  return result;
}

engine::Sample sample(wire::Sample::Reader in) {
  require(std::isfinite(in.getWeight()) && in.getWeight() >= 0, "a weight that is not a size");
  return {in.getDomain(), in.getKey(), in.getWeight()};
}

engine::Parcel parcel(wire::Parcel::Reader in) {
  const auto data = in.getBytes();
  const auto bytes = std::as_bytes(std::span(data.begin(), data.size()));
  return {
      checked(in.getKind(), engine::Parcel::Kind::failure), in.getTo(), in.getSubject(), {bytes.begin(), bytes.end()}};
}

engine::Bundle bundle(wire::Bundle::Reader in) {
  return {words(in.getSums()), words(in.getMaxima()), words(in.getEarlier()), each(in.getParcels(), parcel),
          in.getPrefixed()};
}

record::Ticks read(wire::Ticks::Reader in) {
  const std::vector<u64> at = words(in.getAt());
  return {in.getEvery(), {at.begin(), at.end()}};
}

Setup read(wire::Setup::Reader in) {
  return {{text(in.getModel()),
           {facts(in.getParameters()), each(in.getLoaded(), text), in.getCellSize(),
            each(in.getFurtherCellSizes(), [](double size) { return size; })},
           facts(in.getInputs()),
           in.getSeed(),
           in.getTicks(),
           checked(in.getBarrierPolicy(), engine::BarrierPolicy::stepwise),
           in.getResumes(),
           read(in.getSnapshots()),
           each(in.getLogged(), text)},
          each(in.getDescription(), text),
          each(in.getArithmetic(), text),
          in.getContinues()};
}

SweepRun read(wire::SweepRun::Reader in) {
  return {in.getRun(),       read(in.getSetup()),  read(in.getRows()),
          in.getFirstFree(), in.getBringsInputs(), in.getAverageFrom()};
}

Outcome read(wire::Outcome::Reader in) {
  return {in.getRun(), text(in.getError()), {in.getHashLow(), in.getHashHigh()}, {}, words(in.getRows())};
}

Ready read(wire::Ready::Reader in) { return {in.getRecords(), in.getTraces(), in.getHashes(), in.getHasBegun()}; }

Rewound read(wire::Rewound::Reader in) {
  return {in.getRestores() ? std::optional(in.getTick()) : std::nullopt, each(in.getSamples(), sample)};
}

BulkParcels read(wire::BulkParcels::Reader in) {
  return {checked(in.getPurpose(), BulkParcels::Purpose::state),
          in.getLast(),
          each(in.getParcels(), parcel),
          {in.getHashLow(), in.getHashHigh()}};
}

Assign read(wire::Assign::Reader in) {
  Assign assign{in.getSlice(),     {each(in.getCuts(), words)},
                in.getFirstFree(), in.getRestores(),
                in.getHashing(),   in.getLogging(),
                in.getTracing()};
  require(!assign.partition.cuts.empty() && assign.partition.slices() <= max_workers &&
              assign.slice < assign.partition.slices(),
          "a slice that does not exist");
  return assign;
}

Task read(wire::Task::Reader in) {
  require(in.getTicks() >= 1 && in.getTicks() <= max_task_ticks, "a task of no ticks, or of too many");
  const auto turn = [](wire::Turn::Reader entry) {
    return engine::Turn{entry.getSystem(), entry.getRun(), entry.getRound()};
  };
  return {in.getFirstTick(),     in.getTicks(),        each(in.getAgenda(), turn),
          in.getHashesLast(),    in.getWantsSamples(), {each(in.getCuts(), words)},
          words(in.getStrides())};
}

Report read(wire::Report::Reader in) {
  const auto tick = [](wire::Bundle::Reader entry) { return Report::Tick{entry.getNumber(), bundle(entry)}; };
  return {each(in.getTicks(), tick), in.getEndsTask(), each(in.getSamples(), sample)};
}

Progress read(wire::Progress::Reader in) {
  Progress progress{in.getTick(),
                    {},
                    words(in.getSeries()),
                    words(in.getEntities()),
                    in.getBarriers(),
                    in.getBytes(),
                    in.getCheckpointed(),
                    each(in.getSamples(), sample),
                    each(in.getPreview(), parcel),
                    in.getHasStopped()};
  const std::vector<u64> halves = words(in.getHashes());
  require(halves.size() % 2 == 0, "half a hash");
  for (std::size_t half = 0; half < halves.size(); half += 2)
    progress.hashes.push_back({halves[half], halves[half + 1]});
  return progress;
}

Message read(wire::Frame::Reader in) {
  switch (in.which()) {
    case wire::Frame::HELLO:
      return Hello{in.getHello().getProtocol(), in.getHello().getIsWorker(), text(in.getHello().getName())};
    case wire::Frame::FAIL: return Fail{in.getFail().getStatus() == 2 ? 2 : 1, text(in.getFail().getReason())};
    case wire::Frame::HEARTBEAT: return Heartbeat{};
    case wire::Frame::SETUP: return read(in.getSetup());
    case wire::Frame::READY: return read(in.getReady());
    case wire::Frame::ASSIGN: return read(in.getAssign());
    case wire::Frame::BULK_PARCELS: return read(in.getBulkParcels());
    case wire::Frame::RESET: return Reset{};
    case wire::Frame::WITHDRAW: return Withdraw{};
    case wire::Frame::LEAVE: return Leave{};
    case wire::Frame::CRASH: return Crash{text(in.getCrash().getWhere())};
    case wire::Frame::REWIND: return Rewind{in.getRewind().getReleased()};
    case wire::Frame::REWOUND: return read(in.getRewound());
    case wire::Frame::CREDIT: return Credit{};
    case wire::Frame::TASK: return read(in.getTask());
    case wire::Frame::ARRIVE: return Arrive{in.getArrive().getNumber(), bundle(in.getArrive())};
    case wire::Frame::RELEASE: return Release{in.getRelease().getNumber(), bundle(in.getRelease())};
    case wire::Frame::REPORT: return read(in.getReport());
    case wire::Frame::CHECKPOINT: return Checkpoint{};
    case wire::Frame::PROGRESS: return read(in.getProgress());
    case wire::Frame::FINISH: return Finish{};
    case wire::Frame::SWEEP_RUN: return read(in.getSweepRun());
    case wire::Frame::NAMES_PART: return NamesPart{{in.getNamesPart().begin(), in.getNamesPart().end()}};
    case wire::Frame::OUTCOME: return read(in.getOutcome());
  }
  throw std::runtime_error("it is of a kind that this version does not know");
}

}  // namespace

std::pair<Stamp, Message> decode(std::span<const std::byte> bytes) {
  require(!bytes.empty() && bytes.size() % sizeof(capnp::word) == 0 && bytes.size() <= max_message_bytes,
          "a length that no message has");
  const std::size_t count = bytes.size() / sizeof(capnp::word);
  // ZeroMQ's frames are often not aligned, and the reader insists.
  const auto aligned = std::make_unique_for_overwrite<u64[]>(count);
  std::memcpy(aligned.get(), bytes.data(), bytes.size());
  try {
    // The limit stops pointers that share a target from making a small message large.
    capnp::FlatArrayMessageReader reader({reinterpret_cast<const capnp::word*>(aligned.get()), count},
                                         {2 * count + 64, 8});
    const auto frame = reader.getRoot<wire::Frame>();
    return {{frame.getLink(), frame.getAnswerer(), frame.getSequence(), frame.getEpoch()}, read(frame)};
  } catch (const kj::Exception& error) {
    throw std::runtime_error(error.getDescription().cStr());
  }
}

}  // namespace lockstep::proto
