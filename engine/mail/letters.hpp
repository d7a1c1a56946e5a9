// Letters as columns.
//
// A letter is defined as an Envelope and a body. That is what is hashed, stored and sent to other slices. In memory it
// is smaller. What all letters of a block have in common is kept once. And one that will be read within its tick is
// never hashed or stored, so it keeps only what its reader can see: to count letters takes nothing but their `to`.
#pragma once

#include <array>
#include <vector>

#include "engine/base/cpu.hpp"
#include "lockstep/detail/call.hpp"

namespace lockstep::engine {

/// The sender of what a system that has no table sends.
inline constexpr Id nobody = ~Id{0};

/// The head of a letter or event. Its body follows, padded with zeros to words of 8 bytes.
struct Envelope {
  Id to;
  u64 to_place;
  Id from;
  u64 from_place;
  u64 tick;
  u64 order;  ///< The step of the tick that sent it, then its serial: how many its sender had written in that step.
};

inline u32 envelope_bytes(u32 body_bytes) { return sizeof(Envelope) + (body_bytes + 7) / 8 * 8; }

/// Letters that one table sent in one step. It does not own its columns.
struct LetterBlock {
  enum Part : u8 { to, to_place, from, from_place, serial, body };
  struct Column {
    std::byte* values = nullptr;
    u32 width = 0;  ///< 0 if it is left out.
  };

  std::array<Column, body + 1> columns{};
  Envelope shared{};  ///< What stands for the columns that are left out.
  u32 size = 0;
  bool ascends = false;  ///< They are known to be in order of sender.

  [[nodiscard]] bool has(Part part) const { return columns[part].width != 0; }
  template <class T = u64>
  [[nodiscard]] T* get(Part part) const {
    return reinterpret_cast<T*>(columns[part].values);
  }
  template <class T>
  void set(Part part, T* values, u32 width = sizeof(T)) {
    columns[part] = {reinterpret_cast<std::byte*>(values), width};
  }
  [[nodiscard]] std::pair<u64, u64> when() const { return {shared.tick, shared.order}; }

  [[nodiscard]] Envelope envelope(u32 index) const;
  /// Writes an envelope and its body over zeros.
  void write(u32 index, std::byte* out) const;
};

/// Some letters of a block that lie together.
struct LetterRun {
  const LetterBlock* block;
  u32 first, count;
};

/// A block that owns its columns.
class LetterBatch : public LetterBlock {
 public:
  /// The letters for one bin: a chunk, another slice, or nobody.
  struct Bin {
    u32 bin, first, count;
  };

  /// Takes the size and shape of a block, with no values yet.
  void prepare(const LetterBlock& like);
  void copy(const LetterBlock& block);
  void copy(const LetterBlock& block, const u32* order);
  /// Takes the first of some envelopes with their bodies, as many as can share a block, and returns the rest.
  std::span<const std::byte> read(std::span<const std::byte> bytes, u32 body_bytes);
  void forget_bins() {
    ascends &= bins.size() <= 1;
    bins.clear();
  }

  /// Ascending, and empty until the letters have been put in that order. `ascends` then speaks of each bin.
  std::vector<Bin> bins;

 private:
  std::vector<u64> storage_;
};

/// The letters of several runs, end to end, and the order in which they were sent.
class LetterPile {
 public:
  /// Sorts the runs first, so that most piles are in order as they lie.
  void gather(std::span<LetterRun> runs);

  [[nodiscard]] u32 size() const { return size_; }
  /// These stay valid until the next `gather`. A column that was left out is filled in.
  const u64* column(LetterBlock::Part part);
  /// All but the order. The senders' places are junk unless asked for.
  detail::LetterColumns open(u32 body_bytes, bool with_places);

  // These two need `open`.
  [[nodiscard]] bool is_in_order() const { return is_in_order_; }
  /// Sorts indices by when each letter was sent, by whom, and last by serial.
  void sort(std::span<u32> indices) const;

 private:
  [[nodiscard]] bool breaks_tie(u32 one, u32 other) const;

  std::span<const LetterRun> runs_;
  u32 size_ = 0;
  bool is_in_order_ = true;
  std::array<Scratch<u64>, LetterBlock::body + 1> columns_;
  const Id* from_ = nullptr;
  Scratch<u32> times_;       // For each letter, the rank of its tick and step.
  std::vector<u32> starts_;  // Of each run.
};

}  // namespace lockstep::engine
