#include "engine/mail/letters.hpp"

#include "engine/schema/geometry.hpp"

namespace lockstep::engine {
namespace {

constexpr std::array envelope_parts{&Envelope::to, &Envelope::to_place, &Envelope::from, &Envelope::from_place};
constexpr u64 serial_mask = 0xFFFFFFFF;

/// `Width` is 0 if it is known only at run time.
template <std::size_t Width>
void gather_wide(LetterBlock::Column source, const u32* order, std::size_t count, std::byte* target) {
  const std::size_t width = Width == 0 ? source.width : Width;
  for (std::size_t i = 0; i < count; ++i) std::memcpy(target + i * width, source.values + order[i] * width, width);
}

Id sender_of(const LetterRun& run, u32 index) {
  return run.block->has(LetterBlock::from) ? run.block->get(LetterBlock::from)[run.first + index] : 0;
}

}  // namespace

Envelope LetterBlock::envelope(u32 index) const {
  Envelope letter = shared;
  for (const Part part : {to, to_place, from, from_place}) {
    if (has(part)) letter.*envelope_parts[part] = get(part)[index];
  }
  if (has(serial)) letter.order |= get<u32>(serial)[index];
  return letter;
}

void LetterBlock::write(u32 index, std::byte* out) const {
  const Envelope head = envelope(index);
  std::memcpy(out, &head, sizeof head);
  const auto [bodies, width] = columns[body];
  std::copy_n(bodies + std::size_t{index} * width, width, out + sizeof head);
}

void LetterBatch::prepare(const LetterBlock& like) {
  static_cast<LetterBlock&>(*this) = like;
  bins.clear();
  const auto words_of = [&](const Column& column) { return (std::size_t{size} * column.width + 7) / 8; };
  std::size_t words = 0;
  for (const Column& column : columns) words += words_of(column);
  // Batches are used again for any letters, so one that was once large must not stay so.
  if (words > storage_.size() || storage_.size() > 4 * words + 1024) storage_ = std::vector<u64>(words + words / 8);
  for (u64* next = storage_.data(); Column & column : columns) {
    column.values = reinterpret_cast<std::byte*>(next);
    next += words_of(column);
  }
}

void LetterBatch::copy(const LetterBlock& block) {
  prepare(block);
  for (std::size_t part = 0; part < columns.size(); ++part)
    std::copy_n(block.columns[part].values, std::size_t{size} * columns[part].width, columns[part].values);
}

void LetterBatch::copy(const LetterBlock& block, const u32* order) {
  prepare(block);
  for (const Part part : {to, to_place, from, from_place, serial, body}) {
    switch (columns[part].width) {
      case 0: break;
      case 4: gather(block.get<u32>(part), order, size, get<u32>(part)); break;
      case 8: gather(block.get(part), order, size, get(part)); break;
      case 16: gather_wide<16>(block.columns[part], order, size, get<std::byte>(part)); break;
      default: gather_wide<0>(block.columns[part], order, size, get<std::byte>(part));
    }
  }
}

std::span<const std::byte> LetterBatch::read(std::span<const std::byte> bytes, u32 body_bytes) {
  const std::size_t stride = envelope_bytes(body_bytes);
  const auto head_of = [&](std::size_t index) {
    Envelope head{};
    std::memcpy(&head, &bytes[index * stride], sizeof head);
    return head;
  };
  LetterBlock shape{.columns = {{{nullptr, sizeof(Id)}, {}, {}, {}, {}, {nullptr, body_bytes}}}, .shared = head_of(0)};
  shape.shared.order &= ~serial_mask;
  shape.columns[from].width = sizeof(Id);
  shape.ascends = true;
  for (std::pair<Id, u64> previous; shape.size < bytes.size() / stride; ++shape.size) {
    const Envelope head = head_of(shape.size);
    if (std::pair(head.tick, head.order & ~serial_mask) != shape.when() ||
        Place::table(head.from_place) != Place::table(shape.shared.from_place))
      break;
    if (head.to_place != shape.shared.to_place) shape.columns[to_place].width = sizeof(u64);
    if (head.from_place != shape.shared.from_place) shape.columns[from_place].width = sizeof(u64);
    if (head.order != shape.shared.order) shape.columns[serial].width = sizeof(u32);
    shape.ascends &= previous <= std::pair(head.from, head.order);
    previous = {head.from, head.order};
  }
  prepare(shape);
  for (u32 index = 0; index < size; ++index) {
    const Envelope head = head_of(index);
    for (const Part part : {to, to_place, from, from_place}) {
      if (has(part)) get(part)[index] = head.*envelope_parts[part];
    }
    if (has(serial)) get<u32>(serial)[index] = static_cast<u32>(head.order);
    const std::span<const std::byte> padded = bytes.subspan(index * stride, stride).subspan(sizeof head);
    if (std::ranges::any_of(padded.subspan(body_bytes), [](std::byte each) { return each != std::byte{0}; }))
      throw std::runtime_error("a letter is longer than its type");
    std::copy_n(padded.begin(), body_bytes, get<std::byte>(body) + std::size_t{index} * body_bytes);
  }
  return bytes.subspan(size * stride);
}

void LetterPile::gather(std::span<LetterRun> runs) {
  const auto rank = [](const LetterRun& run) { return std::pair(run.block->when(), sender_of(run, 0)); };
  if (!std::ranges::is_sorted(runs, {}, rank)) std::ranges::sort(runs, {}, rank);
  runs_ = runs;
  u64 total = 0;
  for (const LetterRun& run : runs) total += run.count;
  if (total >> 31 != 0) throw std::length_error("more than two billion letters are on their way to the same few rows");
  size_ = static_cast<u32>(total);
}

const u64* LetterPile::column(LetterBlock::Part part) {
  if (runs_.size() == 1 && runs_[0].block->has(part)) return runs_[0].block->get(part) + runs_[0].first;
  u64* out = columns_[part].reserve(size_);
  for (const auto& [block, first, count] : runs_) {
    out = block->has(part) ? std::copy_n(block->get(part) + first, count, out)
                           : std::fill_n(out, count, block->shared.*envelope_parts[part]);
  }
  return columns_[part].data();
}

detail::LetterColumns LetterPile::open(u32 body_bytes, bool with_places) {
  from_ = column(LetterBlock::from);
  const auto bodies_of = [=](const LetterRun& run) {
    return run.block->get<std::byte>(LetterBlock::body) + std::size_t{run.first} * body_bytes;
  };
  auto* bodies = reinterpret_cast<std::byte*>(columns_[LetterBlock::body].reserve(std::size_t{size_} * body_bytes / 8));
  if (runs_.size() == 1) {
    bodies = bodies_of(runs_[0]);
  } else {
    for (std::byte* out = bodies; const LetterRun& run : runs_)
      out = std::copy_n(bodies_of(run), std::size_t{run.count} * body_bytes, out);
  }

  is_in_order_ = true;
  starts_.assign(1, 0);
  for (std::size_t place = 0; place < runs_.size(); ++place) {
    const u32 start = starts_.back();
    const bool follows =
        place == 0 || runs_[place - 1].block->when() < runs_[place].block->when() || from_[start - 1] < from_[start];
    is_in_order_ &= follows && runs_[place].block->ascends;
    starts_.push_back(start + runs_[place].count);
  }
  u32* const times = times_.reserve(is_in_order_ ? 0 : size_);
  for (u32 place = 0, time = 0; !is_in_order_ && place < runs_.size(); ++place) {
    time += place != 0 && runs_[place - 1].block->when() != runs_[place].block->when() ? 1 : 0;
    std::fill_n(times + starts_[place], runs_[place].count, time);
  }
  return {nullptr, from_, with_places ? column(LetterBlock::from_place) : from_, bodies, size_};
}

// Two tables may hold the same id. Letters that have no serials lie in the order of their writing.
bool LetterPile::breaks_tie(u32 one, u32 other) const {
  const auto rank = [&](u32 index) {
    const auto run = static_cast<std::size_t>(std::ranges::upper_bound(starts_, index) - starts_.begin() - 1);
    const Envelope letter = runs_[run].block->envelope(runs_[run].first + (index - starts_[run]));
    return std::tuple(Place::table(letter.from_place), letter.order, index);
  };
  return rank(one) < rank(other);
}

void LetterPile::sort(std::span<u32> indices) const {
  if (is_in_order_) return;
  const auto before = [this, from = from_, times = times_.data()](u32 one, u32 other) {
    if (times[one] != times[other]) return times[one] < times[other];
    return from[one] != from[other] ? from[one] < from[other] : breaks_tie(one, other);
  };
  constexpr std::size_t few = 4;
  if (indices.size() > few) return std::sort(indices.begin(), indices.end(), before);
  // With no branch on what is found.
  for (std::size_t end = indices.size(); end > 1; --end) {
    for (std::size_t i = 1; i < end; ++i) {
      const u32 change = LOCKSTEP_UNPREDICTABLE(before(indices[i], indices[i - 1])) ? indices[i - 1] ^ indices[i] : 0;
      indices[i - 1] ^= change;
      indices[i] ^= change;
    }
  }
}

}  // namespace lockstep::engine
