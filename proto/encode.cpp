#include <capnp/message.h>
#include <capnp/serialize.h>

#include "proto/messages.hpp"
#include "wire.capnp.h"

namespace lockstep::proto {
namespace {

using engine::count_of;
using Root = wire::Frame::Builder;

capnp::Text::Reader text(const std::string& value) { return {value.c_str(), value.size()}; }

kj::ArrayPtr<const u64> words(const std::vector<u64>& values) { return {values.data(), values.size()}; }

/// Calls `fill(builder, item)` for each element of a list of structs.
void fill_each(auto list, const auto& items, auto fill) {
  u32 index = 0;
  for (const auto& item : items) fill(list[index++], item);
}

void put(capnp::List<capnp::Text>::Builder list, const std::vector<std::string>& lines) {
  for (u32 index = 0; index < lines.size(); ++index) list.set(index, text(lines[index]));
}

void put(capnp::List<wire::Fact>::Builder list, const record::Facts& facts) {
  fill_each(list, facts, [](auto out, const auto& fact) {
    out.setName(text(fact.first));
    out.setValue(text(fact.second));
  });
}

void put(capnp::List<wire::Sample>::Builder list, const std::vector<engine::Sample>& samples) {
  fill_each(list, samples, [](auto out, const engine::Sample& sample) {
    out.setDomain(sample.domain);
    out.setKey(sample.key);
    out.setWeight(sample.weight);
  });
}

void put(capnp::List<wire::Parcel>::Builder list, const std::vector<engine::Parcel>& parcels) {
  fill_each(list, parcels, [](auto out, const engine::Parcel& parcel) {
    out.setKind(static_cast<u8>(parcel.kind));
    out.setTo(parcel.to);
    out.setSubject(parcel.subject);
    if (!parcel.bytes.empty())
      out.setBytes({reinterpret_cast<const kj::byte*>(parcel.bytes.data()), parcel.bytes.size()});
  });
}

void put_cuts(auto out, const engine::Partition& partition) {
  auto list = out.initCuts(count_of(partition.cuts));
  for (u32 domain = 0; domain < partition.cuts.size(); ++domain) {
    auto line = list.init(domain, count_of(partition.cuts[domain]));
    for (u32 index = 0; index < line.size(); ++index) line.set(index, partition.cuts[domain][index]);
  }
}

void put(wire::Bundle::Builder out, u64 number, const engine::Bundle& bundle) {
  out.setNumber(number);
  out.setSums(words(bundle.sums));
  out.setMaxima(words(bundle.maxima));
  out.setEarlier(words(bundle.earlier));
  out.setPrefixed(bundle.prefixed);
  put(out.initParcels(count_of(bundle.parcels)), bundle.parcels);
}

void put(Root root, const Hello& hello) {
  auto out = root.initHello();
  out.setProtocol(hello.protocol);
  out.setIsWorker(hello.is_worker);
  out.setName(text(hello.name));
}

void put(Root root, const Fail& fail) {
  auto out = root.initFail();
  out.setStatus(static_cast<u8>(fail.status));
  out.setReason(text(fail.reason));
}

void put(wire::Ticks::Builder out, const record::Ticks& ticks) {
  out.setEvery(ticks.every);
  out.setAt(words({ticks.at.begin(), ticks.at.end()}));
}

void put(wire::Setup::Builder out, const Setup& setup) {
  const record::RunSpec& spec = setup.spec;
  put(out.initSnapshots(), spec.snapshots);
  out.setModel(text(spec.model));
  put(out.initParameters(count_of(spec.settings.values)), spec.settings.values);
  put(out.initLoaded(count_of(spec.settings.loaded)), spec.settings.loaded);
  out.setCellSize(spec.settings.cell_size);
  out.setFurtherCellSizes({spec.settings.further_cell_sizes.data(), spec.settings.further_cell_sizes.size()});
  put(out.initLogged(count_of(spec.logged)), spec.logged);
  put(out.initInputs(count_of(spec.inputs)), spec.inputs);
  out.setSeed(spec.seed);
  out.setTicks(spec.ticks);
  out.setBarrierPolicy(static_cast<u8>(spec.barrier_policy));
  out.setResumes(spec.resumes);
  out.setContinues(setup.continues);
  put(out.initDescription(count_of(setup.description)), setup.description);
  put(out.initArithmetic(count_of(setup.arithmetic)), setup.arithmetic);
}

void put(Root root, const Setup& setup) { put(root.initSetup(), setup); }

void put(Root root, const SweepRun& sweep_run) {
  auto out = root.initSweepRun();
  out.setRun(sweep_run.run);
  put(out.initSetup(), sweep_run.setup);
  put(out.initRows(), sweep_run.rows);
  out.setFirstFree(sweep_run.first_free);
  out.setBringsInputs(sweep_run.brings_inputs);
  out.setAverageFrom(sweep_run.average_from);
}

void put(Root root, const NamesPart& part) {
  root.setNamesPart({reinterpret_cast<const kj::byte*>(part.text.data()), part.text.size()});
}

void put(Root root, const Outcome& outcome) {
  auto out = root.initOutcome();
  out.setRun(outcome.run);
  out.setError(text(outcome.error));
  out.setHashLow(outcome.hash.low);
  out.setHashHigh(outcome.hash.high);
  out.setRows(words(outcome.rows));
}

void put(Root root, const Ready& ready) {
  auto out = root.initReady();
  out.setRecords(ready.records);
  out.setTraces(ready.traces);
  out.setHashes(ready.hashes);
  out.setHasBegun(ready.has_begun);
}

void put(Root root, const Rewound& rewound) {
  auto out = root.initRewound();
  out.setRestores(rewound.tick.has_value());
  out.setTick(rewound.tick.value_or(0));
  put(out.initSamples(count_of(rewound.samples)), rewound.samples);
}

void put(Root root, const Assign& assign) {
  auto out = root.initAssign();
  out.setSlice(assign.slice);
  put_cuts(out, assign.partition);
  out.setFirstFree(assign.first_free);
  out.setRestores(assign.restores);
  out.setHashing(assign.hashing);
  out.setLogging(assign.logging);
  out.setTracing(assign.tracing);
}

void put(Root root, const BulkParcels& bulk) {
  auto out = root.initBulkParcels();
  out.setPurpose(static_cast<u8>(bulk.purpose));
  out.setLast(bulk.last);
  out.setHashLow(bulk.hash.low);
  out.setHashHigh(bulk.hash.high);
  put(out.initParcels(count_of(bulk.parcels)), bulk.parcels);
}

void put(Root root, const Task& task) {
  auto out = root.initTask();
  out.setFirstTick(task.first_tick);
  out.setTicks(task.ticks);
  fill_each(out.initAgenda(count_of(task.agenda)), task.agenda, [](auto entry, const engine::Turn& turn) {
    entry.setSystem(turn.system);
    entry.setRun(turn.run);
    entry.setRound(turn.round);
  });
  out.setHashesLast(task.hashes_last);
  out.setWantsSamples(task.wants_samples);
  put_cuts(out, task.partition);
  out.setStrides(words(task.strides));
}

void put(Root root, const Report& report) {
  auto out = root.initReport();
  fill_each(out.initTicks(count_of(report.ticks)), report.ticks,
            [](auto entry, const Report::Tick& tick) { put(entry, tick.tick, tick.bundle); });
  out.setEndsTask(report.ends_task);
  put(out.initSamples(count_of(report.samples)), report.samples);
}

void put(Root root, const Progress& progress) {
  auto out = root.initProgress();
  out.setTick(progress.tick);
  std::vector<u64> hashes;
  for (const engine::Hash& hash : progress.hashes) hashes.insert(hashes.end(), {hash.low, hash.high});
  out.setHashes(words(hashes));
  out.setSeries(words(progress.series));
  out.setEntities(words(progress.entities));
  out.setBarriers(progress.barriers);
  out.setBytes(progress.bytes);
  out.setHasStopped(progress.has_stopped);
  out.setCheckpointed(progress.checkpointed);
  put(out.initPreview(count_of(progress.preview)), progress.preview);
  put(out.initSamples(count_of(progress.samples)), progress.samples);
}

void put(Root root, const Arrive& arrive) { put(root.initArrive(), arrive.barrier, arrive.bundle); }
void put(Root root, const Release& release) { put(root.initRelease(), release.barrier, release.bundle); }
void put(Root root, Heartbeat /*message*/) { root.setHeartbeat(); }
void put(Root root, const Crash& crash) { root.initCrash().setWhere(text(crash.where)); }
void put(Root root, Rewind rewind) { root.initRewind().setReleased(rewind.released); }
void put(Root root, Reset /*message*/) { root.setReset(); }
void put(Root root, Withdraw /*message*/) { root.setWithdraw(); }
void put(Root root, Leave /*message*/) { root.setLeave(); }
void put(Root root, Credit /*message*/) { root.setCredit(); }
void put(Root root, Checkpoint /*message*/) { root.setCheckpoint(); }
void put(Root root, Finish /*message*/) { root.setFinish(); }

}  // namespace

std::vector<std::byte> encode(const Stamp& stamp, const Message& message) {
  capnp::MallocMessageBuilder builder(128);
  Root root = builder.initRoot<wire::Frame>();
  root.setLink(stamp.link);
  root.setAnswerer(stamp.answerer);
  root.setSequence(stamp.sequence);
  root.setEpoch(stamp.epoch);
  std::visit([&](const auto& body) { put(root, body); }, message);
  std::vector<std::byte> bytes(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  if (bytes.size() > max_message_bytes) throw std::runtime_error("a message would be larger than the limit of 32 MB");
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()});
  capnp::writeMessage(stream, builder);
  return bytes;
}

}  // namespace lockstep::proto
