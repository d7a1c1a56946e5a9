#include "record/checkpoint.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/bytes.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::record {
namespace {

using engine::Parcel;

// A block starts with its place in this list. Stored runs depend on the order.
constexpr std::array block_kinds{Parcel::Kind::rows, Parcel::Kind::letters, Parcel::Kind::global,
                                 Parcel::Kind::counters};
constexpr u32 seal_block = 0xFFFFFFFF;
constexpr u64 samples_per_block = 16;

Seal read_seal(engine::ByteReader& reader) {
  Seal seal{reader.take<u64>(), {reader.take<u64>(), reader.take<u64>()}, reader.take<LogSizes>()};
  reader.take_into(seal.series, reader.take<u64>());
  while (reader.size() != 0)
    seal.samples.push_back({static_cast<u32>(reader.take<u64>()), reader.take<u64>(), reader.take<double>()});
  return seal;
}

}  // namespace

fs::path checkpoint_path(const fs::path& directory, u64 tick) {
  return directory / "checkpoints" / fmt::format("{:012}", tick);
}

std::vector<u64> list_checkpoints(const fs::path& directory) {
  std::vector<u64> ticks;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(directory / "checkpoints", missing)) {
    u64 tick = 0;
    if (engine::parse_scalar(engine::Scalar::u64, entry.path().filename().string(), &tick) &&
        entry.path() == checkpoint_path(directory, tick)) {
      ticks.push_back(tick);
    }
  }
  std::ranges::sort(ticks, std::greater());
  return ticks;
}

CheckpointWriter::CheckpointWriter(const fs::path& directory, const engine::Schema& schema)
    : schema_(schema), draft_({}, directory / "checkpoint.partial") {}

void CheckpointWriter::add(const Parcel& parcel) {
  const std::array<u32, 2> head{static_cast<u32>(std::ranges::find(block_kinds, parcel.kind) - block_kinds.begin()),
                                parcel.subject};
  if (head[0] == block_kinds.size()) throw std::runtime_error("a parcel that is not state was sent for a checkpoint");
  write_frame(draft_.file(), blocks_++, std::as_bytes(std::span(head)), parcel.bytes);
  if (parcel.kind != Parcel::Kind::rows) return;
  engine::Rows rows(schema_.tables.at(parcel.subject).state_layout);
  rows.append_packed(parcel.bytes);
  engine::sample_rows(schema_, parcel.subject, rows, samples_per_block, samples_);
}

Seal CheckpointWriter::seal(Seal seal, const fs::path& name) {
  seal.samples = std::move(samples_);
  std::vector<std::byte> bytes;
  engine::append_bytes(bytes, std::array<u32, 2>{seal_block, 0});
  engine::append_bytes(bytes, std::array{seal.tick, seal.hash.low, seal.hash.high});
  engine::append_bytes(bytes, seal.logs);
  const std::span<const u64> row = engine::stored_row(seal.series);
  engine::append_word(bytes, row.size());
  engine::append_bytes(bytes, row);
  for (const engine::Sample& sample : seal.samples) {
    engine::append_bytes(bytes, std::array{u64{sample.domain}, sample.key, std::bit_cast<u64>(sample.weight)});
  }
  write_frame(draft_.file(), blocks_, bytes);
  draft_.publish_as(name);
  return seal;
}

std::optional<Parcel> CheckpointReader::next() {
  if (seal_) return std::nullopt;
  const auto frame = frames_.next();
  if (!frame) frames_.damaged("it ends before its seal");
  engine::ByteReader reader(*frame);
  const auto [kind, subject] = reader.take<std::array<u32, 2>>();
  if (kind == seal_block) {
    seal_ = read_seal(reader);
    return std::nullopt;
  }
  if (kind >= block_kinds.size()) frames_.damaged("the block before is of no known kind");
  Parcel parcel{block_kinds[kind], 0, subject};
  reader.take_into(parcel.bytes, reader.size());
  return parcel;
}

const Seal& CheckpointReader::read_to_seal() {
  while (!seal_) next();
  return *seal_;
}

std::optional<Seal> latest_checkpoint(const fs::path& directory, const Manifest& manifest, u64 tick) {
  for (const u64 candidate : list_checkpoints(directory)) {
    if (candidate > tick) continue;
    try {
      const fs::path path = checkpoint_path(directory, candidate);
      Seal seal = CheckpointReader(path).read_to_seal();
      if (!engine::restore_row(seal.series, manifest.series.size()))
        throw Damage(fmt::format("{} is damaged: its series is another model's", path.string()));
      if (seal.tick == candidate) return seal;
      throw Damage(fmt::format("{} is damaged: it holds tick {}", path.string(), seal.tick));
    } catch (const Damage& damage) {
      spdlog::warn("{}", damage.what());
    }
  }
  return std::nullopt;
}

void check_restored(const Seal& seal, engine::Hash hash) {
  if (hash == seal.hash) return;
  throw Damage(fmt::format("the checkpoint of tick {} loads as world {}, but was saved as {}", seal.tick, hash.hex(),
                           seal.hash.hex()));
}

std::vector<u64> surplus_checkpoints(const std::vector<u64>& ticks) {
  std::vector<u64> surplus;
  for (std::size_t place = 2, newer = 1; place + 1 < ticks.size(); ++place) {
    if (ticks[newer] - ticks[place + 1] <= ticks.front() - ticks[newer]) {
      surplus.push_back(ticks[place]);
    } else {
      newer = place;
    }
  }
  return surplus;
}

}  // namespace lockstep::record
