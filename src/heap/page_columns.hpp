// A heap page's line pointers and tuple headers, with one array for each field. In this form a
// whole page can be compared with vector instructions and without branches. These "columns" have
// nothing to do with a table's columns.
#pragma once

#include "format/heap_tuple.hpp"
#include "format/offset_set.hpp"

namespace pgpvac::heap {

// Indexed by offset number. It is as long as an OffsetSet, so that a vectorised loop may run past
// the page's last offset.
template <typename Element>
using Column = std::array<Element, OffsetSet::kBits>;

class PageColumns {
 public:
  // `page` has passed verify_heap_page(). Throws Damage if a tuple lies outside the tuple area or
  // overlaps another, or if a line pointer without a tuple has a length.
  void load(PageView page);
  // The same without the tuples' headers, which alike() and label_alike() need.
  void load_pointers(PageView page);

  // The line pointers by state.
  const OffsetSet& tuples() const { return tuples_; }
  const OffsetSet& redirects() const { return redirects_; }
  const OffsetSet& dead_pointers() const { return dead_pointers_; }
  std::size_t shortest_tuple() const { return shortest_tuple_; }
  // Whether the tuples fill their area without a gap.
  bool is_packed() const { return is_packed_; }

  // Whether two tuples have the same xmin, xmax, infomasks and header length.
  bool alike(OffsetNumber a, OffsetNumber b) const {
    return xids_[a] == xids_[b] && ((masks_[a] ^ masks_[b]) & kComparedBits) == 0;
  }
  // Returns all tuples that are alike() to `model`, and sets their entries in `labels` to `label`.
  // The entries of offsets without a tuple may be overwritten too.
  OffsetSet label_alike(OffsetNumber model, std::uint16_t label,
                        Column<std::uint16_t>& labels) const;

 private:
  // masks_ holds the word that starts here, which is the last one of a tuple's fixed header.
  static constexpr std::size_t kMasksWord = kMinTupleSize - sizeof(std::uint64_t);
  // The bits of t_infomask2, t_infomask and t_hoff in that word. It also holds the end of t_ctid
  // and the start of t_bits, which have no bearing on visibility.
  static constexpr std::uint64_t kComparedBits =
      (std::uint64_t{1} << 8 * (tuple_field::kNullBitmap - kMasksWord)) -
      (std::uint64_t{1} << 8 * (tuple_field::kInfomask2 - kMasksWord));

  std::size_t end_ = 0;  // one past the last offset, rounded up to whole vectors
  std::size_t shortest_tuple_ = 0;
  bool is_packed_ = false;
  OffsetSet tuples_;
  OffsetSet redirects_;
  OffsetSet dead_pointers_;
  alignas(64) Column<std::uint16_t> positions_{};  // zero where there is no tuple
  alignas(64) Column<std::uint64_t> xids_{};       // t_xmin and t_xmax
  alignas(64) Column<std::uint64_t> masks_{};
};

}  // namespace pgpvac::heap
