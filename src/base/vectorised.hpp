// Helps loops to run on the processor's vectors.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/bytes.hpp"

// Marks a function to be compiled once per vector extension; the loader picks the best. It must
// not throw.
#if !defined(__x86_64__) || defined(PGPVAC_PORTABLE)
#define PGPVAC_VECTORISED
#elif __GNUC__ >= 12
#define PGPVAC_VECTORISED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define PGPVAC_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#endif

namespace pgpvac {

// Collects bit number `bit` of each of 32 bytes. The first byte's becomes the result's lowest bit.
inline std::uint32_t portable_pack_bits(const void* bytes, unsigned bit) {
  std::uint32_t packed = 0;
  for (unsigned first = 0; first < 32; first += 8) {
    const auto eight = load<std::uint64_t>(static_cast<const std::byte*>(bytes) + first);
    // The mask keeps one bit of each byte, and the multiplication moves all eight to the top byte.
    packed |= static_cast<std::uint32_t>(
                  (eight >> bit & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080 >> 56)
              << first;
  }
  return packed;
}

inline std::uint32_t pack_bits(const void* bytes, unsigned bit) {
#if defined(__SSE2__) && !defined(PGPVAC_PORTABLE)
  const auto half = [&](std::size_t first) {
    const auto sixteen = load<__m128i>(static_cast<const std::byte*>(bytes) + first);
    return static_cast<std::uint32_t>(
        _mm_movemask_epi8(_mm_slli_epi16(sixteen, static_cast<int>(7 - bit))));
  };
  return half(0) | half(16) << 16;
#else
  return portable_pack_bits(bytes, bit);
#endif
}

}  // namespace pgpvac
