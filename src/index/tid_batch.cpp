#include "index/tid_batch.hpp"

#include "base/vectorised.hpp"

namespace pgpvac::index {
namespace {

// The checks of IndexTuple without a branch, so that the second loop runs on vectors.
PGPVAC_VECTORISED bool gather(PageView page, OffsetNumber first, std::size_t count,
                              std::byte* __restrict tids) {
  const std::byte* pointers = page.data() + kPageHeaderSize + (first - 1) * sizeof(LinePointer);
  const auto pointer_at = [&](std::size_t i) {
    return load<std::uint32_t>(pointers + i * sizeof(LinePointer));
  };
  // Whatever a line pointer says, these bits of it lead to eight bytes inside the page.
  constexpr std::uint32_t kSafePosition = kPageSize - kMaxAlign;
  std::array<std::uint64_t, kMaxIndexItems> headers;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    headers[i] = load<std::uint64_t>(page.data() + (pointer_at(i) & kSafePosition));
  }

  constexpr std::uint32_t kSizeAndMethodBit = IndexTuple::kSizeMask | IndexTuple::kMethodBit;
  const std::uint32_t upper = page.upper();
  const std::uint32_t special = page.special();
  std::uint32_t negative = 0;
  std::uint32_t nonzero = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t position = pointer_at(i) & 0x7FFF;
    const std::uint32_t length = pointer_at(i) >> 17;
    const std::uint64_t header = headers[i];
    negative |= (position - upper) | (special - position - length) |
                (length - std::uint32_t{kIndexTupleHeaderSize});
    nonzero |= (position & std::uint32_t{kMaxAlign - 1}) |
               ((static_cast<std::uint32_t>(header >> 48) & kSizeAndMethodBit) ^ length);
    // A Tid is the header's first six bytes, with the block's halves swapped.
    static_assert(sizeof(Tid) == sizeof header && offsetof(Tid, offset) == 4);
    store(tids + i * sizeof(Tid),
          (header & 0xFFFF'0000'0000) | (header & 0xFFFF) << 16 | (header >> 16 & 0xFFFF));
  }
  return (negative >> 31 | nonzero) == 0;
}

}  // namespace

bool TidBatch::take_plain_items(PageView page, OffsetNumber first) {
  const std::uint32_t count = checked_last_offset(page) + 1U - first;
  const bool plain = gather(page, first, count, reinterpret_cast<std::byte*>(tids_.data()));
  size_ = plain ? count : 0;
  return plain;
}

void TidBatch::copy_live_items(PageView page, OffsetNumber first, PageBuilder& builder) const {
  // Unlike the caller's builder, a local one can live in registers.
  PageBuilder local = builder;
  // Going by bits leaves no branch that depends on which TIDs are dead.
  for (std::size_t start = 0; start < size_; start += 64) {
    const std::byte* pointers =
        page.data() + kPageHeaderSize + (first - 1 + start) * sizeof(LinePointer);
    std::uint64_t live =
        ~(pack_bits(&dead_[start], 0) | std::uint64_t{pack_bits(&dead_[start + 32], 0)} << 32);
    if (size_ - start < 64) live &= (std::uint64_t{1} << (size_ - start)) - 1;
    for (; live != 0; live &= live - 1)
      local.keep(page, load<LinePointer>(pointers + std::countr_zero(live) * sizeof(LinePointer)));
  }
  builder = local;
}

}  // namespace pgpvac::index
