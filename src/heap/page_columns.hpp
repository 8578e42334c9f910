// A heap page's line pointers and tuple headers as arrays, so that whole pages are compared on
// vectors and without a branch.
#pragma once

#include "format/offset_set.hpp"

namespace pgpvac::heap {

// By offset. Each is as long as an OffsetSet, so that loops need not mind the end.
template <typename Element>
using Column = std::array<Element, OffsetSet::kBits>;

class PageColumns {
 public:
  // `page` has passed verify_heap_page(). Damage unless each tuple lies inside the tuple area, on
  // bytes of its own, and no other pointer has a length.
  void load(PageView page);

  // The line pointers by state.
  const OffsetSet& tuples() const { return tuples_; }
  const OffsetSet& redirects() const { return redirects_; }
  const OffsetSet& dead_pointers() const { return dead_pointers_; }
  std::size_t shortest_tuple() const { return shortest_tuple_; }

  // Alike are tuples with the same header and the same length of header.
  bool alike(OffsetNumber a, OffsetNumber b) const {
    return xids_[a] == xids_[b] && ((masks_[a] ^ masks_[b]) & kComparedBits) == 0;
  }
  // Returns all tuples like `model`, and gives them `label`. Offsets without a tuple may get it
  // too.
  OffsetSet label_alike(OffsetNumber model, std::uint16_t label,
                        Column<std::uint16_t>& labels) const;

 private:
  // Of a tuple's bytes 16 to 23: both infomasks, and the header's length.
  static constexpr std::uint64_t kComparedBits = 0x00FF'FFFF'FFFF'0000;

  std::size_t end_ = 0;  // past the last offset, in whole vectors
  std::size_t shortest_tuple_ = 0;
  OffsetSet tuples_;
  OffsetSet redirects_;
  OffsetSet dead_pointers_;
  alignas(64) Column<std::uint64_t> xids_{};
  alignas(64) Column<std::uint64_t> masks_{};
};

}  // namespace pgpvac::heap
