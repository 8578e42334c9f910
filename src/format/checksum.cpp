#include "format/checksum.hpp"

#include <isa-l/crc.h>

#include "base/vectorised.hpp"

namespace pgpvac {
namespace {

// The checksum treats a page as 64 rows of 32 words, and hashes each column on its own.
constexpr std::size_t kColumns = 32;  // N_SUMS, checksum_impl.h
constexpr std::size_t kRowBytes = kColumns * sizeof(std::uint32_t);
using Row = std::array<std::uint32_t, kColumns>;

// checksumBaseOffsets, checksum_impl.h
constexpr Row kSeeds = {
    0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2, 0x83E13D2C,
    0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C, 0xF718902A, 0x0B1C9CDB,
    0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979, 0xCCA6C0B2, 0x304A0979, 0x85AA43D4,
    0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E, 0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756};

[[gnu::always_inline]] inline std::uint32_t stir(std::uint32_t word) {
  constexpr std::uint32_t kFnvPrime = 16777619;  // FNV_PRIME
  return word * kFnvPrime ^ word >> 17;
}

// The stored checksum counts as zero. Putting it into the seed cancels it out of the first row.
[[gnu::always_inline]] inline Row seeds_for(PageView page) {
  Row sums = kSeeds;
  sums[page_field::kChecksum / sizeof(std::uint32_t)] ^= page.checksum();
  return sums;
}

[[gnu::always_inline]] inline void add_row(Row& sums, const std::byte* row) {
  for (std::size_t i = 0; i < kColumns; ++i)
    sums[i] = stir(sums[i] ^ load<std::uint32_t>(row + i * sizeof(std::uint32_t)));
}

[[gnu::always_inline]] inline std::uint32_t fold(const Row& sums) {
  std::uint32_t folded = 0;
  for (const std::uint32_t sum : sums) folded ^= stir(stir(sum));
  return folded;
}

[[gnu::always_inline]] inline std::uint32_t hash_columns(const std::byte* page) {
  Row sums = seeds_for(PageView(page));
  for (const std::byte* row = page; row != page + kPageSize; row += kRowBytes) {
    // A scan goes on to verify the next page in memory, so fetch the same row of that page now.
    for (std::size_t line = 0; line < kRowBytes; line += 64)
      __builtin_prefetch(row + kPageSize + line, 0, 2);
    add_row(sums, row);
  }
  return fold(sums);
}

PGPVAC_VECTORISED std::uint32_t hash_columns_vectorised(const std::byte* page) {
  return hash_columns(page);
}

// Each row's multiplication must wait for the row before it, so one page leaves the processor's
// multipliers idle most of the time. The sums of two fill AVX2's registers, and those of four fit
// into AVX-512's.
template <std::size_t kPages>
[[gnu::always_inline]] inline void hash_together(const PlacedPage* pages, std::uint32_t* hashes) {
  std::array<Row, kPages> sums;
  for (std::size_t page = 0; page < kPages; ++page)
    sums[page] = seeds_for(pages[page].page->view());
  for (std::size_t row = 0; row < kPageSize; row += kRowBytes) {
#pragma GCC unroll 4
    for (std::size_t page = 0; page < kPages; ++page)
      add_row(sums[page], pages[page].page->data() + row);
  }
  for (std::size_t page = 0; page < kPages; ++page) hashes[page] = fold(sums[page]);
}

constexpr std::size_t kPagesAtOnce = 4;

PGPVAC_VECTORISED void hash_several(const PlacedPage* pages, std::uint32_t* hashes) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx512f")) {
    hash_together<2>(pages, hashes);
    return hash_together<2>(pages + 2, hashes + 2);
  }
#endif
  hash_together<kPagesAtOnce>(pages, hashes);
}

std::uint16_t finish(std::uint32_t hash, BlockNumber block) {
  return static_cast<std::uint16_t>((hash ^ block.value) % 65535 + 1);
}

}  // namespace

std::uint16_t page_checksum(PageView page, BlockNumber block) {
  return finish(hash_columns_vectorised(page.data()), block);
}

std::uint16_t portable_page_checksum(PageView page, BlockNumber block) {
  return finish(hash_columns(page.data()), block);
}

void set_page_checksums(std::span<const PlacedPage> pages) {
  while (!pages.empty()) {
    std::array<std::uint32_t, kPagesAtOnce> hashes;
    const std::size_t count = pages.size() >= kPagesAtOnce ? kPagesAtOnce : 1;
    if (count == 1) {
      hashes[0] = hash_columns_vectorised(pages[0].page->data());
    } else {
      hash_several(pages.data(), hashes.data());
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (!pages[i].page->view().is_new())
        pages[i].page->set_checksum(finish(hashes[i], pages[i].block));
    }
    pages = pages.subspan(count);
  }
}

Crc32c& Crc32c::add(Bytes bytes) {
  constexpr std::size_t kMostPerCall = std::size_t{1} << 30;
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kMostPerCall);
    // ISA-L only reads the buffer, although its signature does not say so.
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state_ = crc32_iscsi(data, static_cast<int>(count), state_);
    bytes = bytes.subspan(count);
  }
  return *this;
}

}  // namespace pgpvac
