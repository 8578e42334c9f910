#include "index/tid_batch.hpp"

#include "base/vectorised.hpp"

namespace pgpvac::index {
namespace {

// Copies the TID out of each item's header, and returns whether every item is sound and plain. It
// makes the same checks as IndexTuple's constructor, but without a branch, so that the compiler can
// vectorise the second loop.
PGPVAC_VECTORISED bool gather(PageView page, OffsetNumber first, std::size_t count,
                              std::byte* __restrict tids) {
  const std::byte* pointers = page.data() + kPageHeaderSize + (first - 1) * sizeof(LinePointer);
  const auto pointer_at = [&](std::size_t i) {
    return LinePointer{load<std::uint32_t>(pointers + i * sizeof(LinePointer))};
  };
  // The headers are loaded before their positions are checked. Masked with this value, even a
  // damaged line pointer leads to eight bytes inside the page.
  constexpr std::uint32_t kSafePosition = kPageSize - kMaxAlign;
  std::array<std::uint64_t, kMaxIndexItems> headers;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    headers[i] = load<std::uint64_t>(page.data() + (pointer_at(i).bits & kSafePosition));
  }

  // A header, read as one little-endian word, holds the two halves of the block number, the offset
  // number and t_info, from the low end up.
  constexpr unsigned kHalfBits = 16;
  constexpr std::uint64_t kHalfMask = 0xFFFF;
  constexpr std::uint64_t kOffsetNumberMask = kHalfMask << 2 * kHalfBits;
  constexpr unsigned kInfoShift = 3 * kHalfBits;
  constexpr std::uint32_t kSizeAndReservedBit = IndexTuple::kSizeMask | IndexTuple::kAmReservedBit;
  const std::uint32_t upper = page.upper();
  const std::uint32_t special = page.special();
  std::uint32_t negative = 0;  // gets its sign bit set if an item is out of bounds, or too short
  std::uint32_t nonzero =
      0;  // gets a bit set if an item is misaligned, not plain, or of a wrong size
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t position = pointer_at(i).position();
    const std::uint32_t length = pointer_at(i).length();
    const std::uint64_t header = headers[i];
    negative |= (position - upper) | (special - position - length) |
                (length - std::uint32_t{kIndexTupleHeaderSize});
    nonzero |= (position & std::uint32_t{kMaxAlign - 1}) |
               ((static_cast<std::uint32_t>(header >> kInfoShift) & kSizeAndReservedBit) ^ length);
    // A Tid is the header's first six bytes, with the halves of the block number swapped.
    static_assert(sizeof(Tid) == sizeof header && offsetof(Tid, offset) == 4);
    store(tids + i * sizeof(Tid), (header & kOffsetNumberMask) | (header & kHalfMask) << kHalfBits |
                                      (header >> kHalfBits & kHalfMask));
  }
  return (negative >> 31 | nonzero) == 0;
}

// Of a page's items. In order, each lies right below the one before it, as on a rebuilt page.
enum class Shape { mixed, one_size, one_size_in_order };

PGPVAC_VECTORISED Shape shape_of(PageView page, OffsetNumber first, std::uint32_t count) {
  const std::byte* pointers = page.data() + line_pointer_position(first);
  const LinePointer leader = page.line_pointer(first);
  const auto size = static_cast<std::uint32_t>(leader.aligned_length());
  const std::uint32_t model = LinePointer::make(LineState::normal, leader.position(), size).bits;
  std::uint32_t unlike = 0;
  std::uint32_t out_of_order = 0;
  for (std::uint32_t i = 0, in_order = model; i < count; ++i, in_order -= size) {
    const auto pointer = load<std::uint32_t>(pointers + i * sizeof(LinePointer));
    unlike |= pointer ^ model;
    out_of_order |= pointer ^ in_order;
  }
  if ((unlike & ~LinePointer::kPositionMask) != 0) return Shape::mixed;
  return out_of_order != 0 ? Shape::one_size : Shape::one_size_in_order;
}

}  // namespace

bool TidBatch::take_plain_items(PageView page, OffsetNumber first) {
  const std::uint32_t count = checked_last_offset(page) + 1U - first;
  const bool plain = gather(page, first, count, reinterpret_cast<std::byte*>(tids_.data()));
  size_ = plain ? count : 0;
  return plain;
}

// The flags of 64 items are packed into one word, whose set bits can then be walked. That avoids a
// branch for each item on whether it is dead, which the processor could not predict.
std::uint64_t TidBatch::live_items_from(std::size_t start) const {
  const std::uint64_t live =
      ~(pack_bits(&dead_[start], 0) | std::uint64_t{pack_bits(&dead_[start + 32], 0)} << 32);
  return size_ - start < 64 ? live & ((std::uint64_t{1} << (size_ - start)) - 1) : live;
}

void TidBatch::copy_live_items(PageView page, OffsetNumber first, PageBuilder& builder) const {
  // Unlike the caller's builder, a local one can live in registers.
  PageBuilder local = builder;
  const Shape shape = shape_of(page, first, size_);
  for (std::size_t start = 0; start < size_; start += 64) {
    const auto offset = static_cast<OffsetNumber>(first + start);
    std::uint64_t live = live_items_from(start);
    if (shape != Shape::mixed &&
        local.keep_alike(page, offset, live, shape == Shape::one_size_in_order))
      continue;
    for (; live != 0; live &= live - 1)
      local.keep(page,
                 page.line_pointer(static_cast<OffsetNumber>(offset + std::countr_zero(live))));
  }
  builder = local;
}

}  // namespace pgpvac::index
