#include "engine/shuffle.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

constexpr u32 block = 16;

#if defined(__x86_64__)
constexpr u32 window = 2 * block;

#define LOCKSTEP_FIRST_PLACES _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

LOCKSTEP_TARGET_AVX512 u32* list_flagged_wide(const u8* flags, std::size_t count, u32* out) {
  __m512i places = LOCKSTEP_FIRST_PLACES;
  for (std::size_t base = 0; base < count; base += 64) {
    const __m512i bytes = _mm512_loadu_si512(flags + base);
    u64 bits = _mm512_test_epi8_mask(bytes, bytes);
    for (int part = 0; part < 4; ++part, bits >>= block) {
      _mm512_storeu_si512(out, _mm512_mask_compress_epi32(places, static_cast<u16>(bits), places));
      out += std::popcount(static_cast<u16>(bits));
      places = _mm512_add_epi32(places, _mm512_set1_epi32(block));
    }
  }
  return out;
}

LOCKSTEP_TARGET_AVX512 u32* find_windows(std::span<const u32> order, u32* windows, u8* picks, u32* strays) {
  __m512i places = LOCKSTEP_FIRST_PLACES;
  for (std::size_t first = 0; first + block <= order.size(); first += block) {
    // The median of three guesses, since any one may be a stray.
    const auto guess = [&](u32 lane) { return static_cast<i32>(order[first + lane] - lane - block / 2); };
    const i32 start = std::max({std::min(guess(3), guess(8)), std::min(std::max(guess(3), guess(8)), guess(13)), 0});
    *windows++ = static_cast<u32>(start);
    const __m512i offsets = _mm512_sub_epi32(_mm512_loadu_si512(&order[first]), _mm512_set1_epi32(start));
    _mm512_mask_cvtepi32_storeu_epi8(picks + first, 0xFFFF, offsets);
    const u16 outside = _mm512_cmpge_epu32_mask(offsets, _mm512_set1_epi32(window));
    _mm512_storeu_si512(strays, _mm512_mask_compress_epi32(places, outside, places));
    strays += std::popcount(outside);
    places = _mm512_add_epi32(places, _mm512_set1_epi32(block));
  }
  return strays;
}

template <class T>
LOCKSTEP_TARGET_AVX512 void pick_from_windows(const T* source, const u8* picks, std::span<const u32> windows,
                                              T* target) {
  for (const u32 start : windows) {
    const auto* const from = reinterpret_cast<const std::byte*>(source + start);
    const __m512i first = _mm512_loadu_si512(from);
    const __m512i second = _mm512_loadu_si512(from + 64);
    if constexpr (sizeof(T) == 4) {
      const __m512i offsets = _mm512_maskz_cvtepu8_epi32(0xFFFF, _mm_loadu_epi8(picks));
      _mm512_storeu_si512(target, _mm512_permutex2var_epi32(first, offsets, second));
    } else {
      const __m512i third = _mm512_loadu_si512(from + 128);
      const __m512i fourth = _mm512_loadu_si512(from + 192);
      for (u32 half = 0; half < block; half += block / 2) {
        const __m512i wide = _mm512_maskz_cvtepu8_epi64(0xFF, _mm_loadu_si64(picks + half));
        _mm512_storeu_si512(target + half,
                            _mm512_mask_blend_epi64(_mm512_test_epi64_mask(wide, _mm512_set1_epi64(block)),
                                                    _mm512_permutex2var_epi64(first, wide, second),
                                                    _mm512_permutex2var_epi64(third, wide, fourth)));
      }
    }
    picks += block;
    target += block;
  }
}

template <class T>
LOCKSTEP_TARGET_AVX512 void compress(T* values, std::span<const u16> kept) {
  const T* from = values;
  for (const u16 bits : kept) {
    for (u32 part = 0; part < block; part += 64 / sizeof(T)) {
      const __m512i loaded = _mm512_loadu_si512(from + part);
      const auto mask = static_cast<u16>(sizeof(T) == 4 ? bits : (bits >> part) & 0xFF);
      _mm512_storeu_si512(values, sizeof(T) == 4 ? _mm512_mask_compress_epi32(loaded, mask, loaded)
                                                 : _mm512_mask_compress_epi64(loaded, static_cast<u8>(mask), loaded));
      values += std::popcount(mask);
    }
    from += block;
  }
}
#endif

/// A bit for each of 64 flags.
u64 bits_of(const u8* flags) {
  u64 bits = 0;
#if defined(__x86_64__)
  for (u32 part = 0; part < 64; part += 16) {
    const __m128i sixteen = _mm_loadu_si128(reinterpret_cast<const __m128i*>(flags + part));
    bits |= static_cast<u64>(_mm_movemask_epi8(_mm_slli_epi16(sixteen, 7))) << part;
  }
#else
  for (u32 part = 0; part < 64; part += 8) {
    u64 eight = 0;
    std::memcpy(&eight, flags + part, sizeof eight);
    bits |= (eight * 0x0102040810204080 >> 56) << part;  // The product gathers one bit of each byte.
  }
#endif
  return bits;
}

template <class T>
void gather(const T* __restrict source, const u32* __restrict order, std::size_t count, T* __restrict target) {
  // Assembling whole vectors saves stores, which are what limits this loop.
  constexpr std::size_t together = 16 / sizeof(T);
  using Vector [[gnu::vector_size(16)]] = T;
  std::size_t done = 0;
  for (; done + together <= count; done += together) {
    Vector values;
    for (std::size_t lane = 0; lane < together; ++lane) values[lane] = source[order[done + lane]];
    std::memcpy(target + done, &values, sizeof values);
  }
  for (; done < count; ++done) target[done] = source[order[done]];
}

}  // namespace

u32* list_flagged([[maybe_unused]] Simd simd, u8* flags, std::size_t count, u32* out) {
  std::fill_n(flags + count, 64, 0);
#if defined(__x86_64__)
  if (simd == Simd::avx512) return list_flagged_wide(flags, count, out);
#endif
  for (std::size_t base = 0; base < count; base += 64) {
    u64 bits = bits_of(flags + base);
    // The first few are written whether they exist or not, which spares a mispredicted branch.
    for (int round = 0; round < 3; ++round) {
      *out = static_cast<u32>(base) + static_cast<u32>(std::countr_zero(bits | u64{1} << 63));
      out += bits != 0 ? 1 : 0;
      bits &= bits - 1;
    }
    for (; bits != 0; bits &= bits - 1) *out++ = static_cast<u32>(base) + static_cast<u32>(std::countr_zero(bits));
  }
  return out;
}

void Permutation::prepare([[maybe_unused]] Simd simd, std::span<const u32> order) {
  order_ = order;
  has_windows_ = false;
#if defined(__x86_64__)
  if (simd != Simd::avx512) return;
  windows_.resize(order.size() / block);
  u32* const strays = strays_.reserve(order.size());
  stray_places_ = {strays, find_windows(order, windows_.data(), picks_.reserve(order.size()), strays)};
  has_windows_ = stray_places_.size() < order.size() / 3;
  if (has_windows_)
    std::ranges::transform(stray_places_, stray_sources_.reserve(order.size()),
                           [&](u32 place) { return order[place]; });
#endif
}

void Permutation::apply(u32 width, const void* source, void* target) const {
  visit_width(width, [&]<class T>(T) {
    const auto* const from = static_cast<const T*>(source);
    auto* const to = static_cast<T*>(target);
    const u32* const order = order_.data();
    std::size_t done = 0;
#if defined(__x86_64__)
    if constexpr (sizeof(T) >= 4) {
      if (has_windows_) {
        pick_from_windows(from, picks_.data(), windows_, to);
        for (const u32* stray = stray_sources_.data(); const u32 place : stray_places_) to[place] = from[*stray++];
        done = windows_.size() * block;
      }
    }
#endif
    gather(from, order + done, order_.size() - done, to + done);
  });
}

Compaction::Compaction(Simd simd, std::span<const u32> rows, u32 size) : rows_(rows), size_(size) {
  constexpr u32 worth_copying = 512;
  if (simd != Simd::avx512 || rows.empty() || (size - rows.front()) / rows.size() > worth_copying) return;
  const u32 first = rows.front() / block;
  kept_.assign((size + block - 1) / block - first, 0xFFFF);
  for (const u32 row : rows) kept_[row / block - first] &= static_cast<u16>(~(1U << (row % block)));
}

void Compaction::apply(u32 width, void* column) const {
  visit_width(width, [&]<class T>(T) {
    auto* const values = static_cast<T*>(column);
#if defined(__x86_64__)
    if constexpr (sizeof(T) >= 4) {
      if (!kept_.empty()) return compress(values + rows_.front() / block * block, kept_);
    }
#endif
    for (std::size_t gap = 0; gap < rows_.size(); ++gap) {
      const u32 end = gap + 1 < rows_.size() ? rows_[gap + 1] : size_;
      std::copy(values + rows_[gap] + 1, values + end, values + rows_[gap] - gap);
    }
  });
}

}  // namespace lockstep::engine
