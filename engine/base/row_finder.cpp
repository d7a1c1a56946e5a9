#include "engine/base/row_finder.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace lockstep::engine {
namespace {

#if defined(__x86_64__)
LOCKSTEP_TARGET_AVX512 u32* list_flagged_wide(const u8* flags, std::size_t count, u32* out) {
  __m512i places = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  for (std::size_t base = 0; base < count; base += 64) {
    const __m512i bytes = _mm512_loadu_si512(flags + base);
    u64 bits = _mm512_test_epi8_mask(bytes, bytes);
    for (int part = 0; part < 4; ++part, bits >>= 16) {
      _mm512_storeu_si512(out, _mm512_mask_compress_epi32(places, static_cast<u16>(bits), places));
      out += std::popcount(static_cast<u16>(bits));
      places = _mm512_add_epi32(places, _mm512_set1_epi32(16));
    }
  }
  return out;
}

/// For each byte, the places of its set bits, one to a byte.
constexpr auto places_of_bits = [] {
  std::array<u64, 256> table{};
  for (u32 bits = 0; bits < table.size(); ++bits) {
    for (u32 place = 8; place-- > 0;) table[bits] = (bits >> place & 1) != 0 ? table[bits] << 8 | place : table[bits];
  }
  return table;
}();

LOCKSTEP_TARGET_AVX2 u32* list_flagged_by_table(const u8* flags, std::size_t count, u32* out) {
  __m256i first = _mm256_setzero_si256();
  for (std::size_t base = 0; base < count; base += 32) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(flags + base));
    auto bits = static_cast<u32>(_mm256_movemask_epi8(_mm256_slli_epi16(bytes, 7)));
    for (int part = 0; part < 4; ++part, bits >>= 8) {
      const __m256i places =
          _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&places_of_bits[bits & 0xFF])));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_add_epi32(first, places));
      out += std::popcount(bits & 0xFF);
      first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
    }
  }
  return out;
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

}  // namespace

std::span<const u32> RowFinder::collect([[maybe_unused]] Simd simd, u8* flags, std::size_t count) {
  u32* out = rows_.reserve(count);
  std::fill_n(flags + count, slack, 0);
#if defined(__x86_64__)
  if (simd == Simd::avx512 && may_take(Shortcut::wide_listing)) return {out, list_flagged_wide(flags, count, out)};
  if (simd == Simd::avx2 && may_take(Shortcut::wide_listing)) return {out, list_flagged_by_table(flags, count, out)};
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
  return {rows_.data(), out};
}

}  // namespace lockstep::engine
