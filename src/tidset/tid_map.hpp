// Where each row of a table goes when the table is rewritten.
//
// Rows keep their order, so the map need not list them. For each old page it has the set of line
// pointers whose rows stay, and the new TID of the first. A row's rank in that set then leads to
// its own new TID. That takes 64 bytes for each old page, and one cache line for each lookup.
//
// Only the TIDs that an index can hold are mapped: a HOT chain is known by its root.
#pragma once

#include <array>
#include <span>

#include "base/bytes.hpp"
#include "format/offset_set.hpp"
#include "format/types.hpp"

namespace pgpvac::tidset {

// A view of memory that someone else owns. Its layout is part of a stored format, because
// --low-space keeps it in a file; see docs/rewrite.md.
class TidMap {
 public:
  struct alignas(64) OldPage {
    OffsetSet roots;                                          // of the rows that stay
    std::array<std::uint16_t, OffsetSet::kBits / 64> before;  // how many precede each word
    // Where the first root goes, or where it would go on a page without any.
    OffsetNumber first_offset;
    BlockNumber first_block;
    OffsetNumber last_offset;  // of the old page
    bool has_vacancies;
    // Each root holds its row's only version, which is to be frozen and otherwise copied as it is.
    bool is_plain;
  };
  static_assert(sizeof(OldPage) == 64);

  struct NewPage {
    std::uint16_t roots;      // they have the offsets from 1 on; heap-only tuples follow them
    std::uint8_t free_space;  // its category in the free space map
    std::uint8_t visibility;  // its bits in the visibility map
  };

  // Whether rows move at all. Under --only-indexes the map only says which of them are dead.
  enum class Rows : std::uint8_t { move, stay };

  // What a lookup gives for a row that does not stay. No row has the offset zero.
  static constexpr Tid kGone{};

  static std::size_t bytes_for(BlockNumber old_end, std::uint32_t new_blocks) {
    return old_end.value * sizeof(OldPage) + new_blocks * sizeof(NewPage);
  }

  TidMap() = default;
  // `memory` is aligned, and all zero or a map that was filled earlier. It has room for at least
  // one new page. `vacancies` has an element for each old page, or none if nobody will call
  // is_dangling().
  TidMap(MutableBytes memory, std::span<OffsetSet> vacancies, BlockNumber old_end, Rows rows);

  // `dead` are the line pointers that an index may lead to although their rows are gone.
  void set_rows(BlockNumber block, const OffsetSet& roots, const OffsetSet& dead,
                OffsetNumber last_offset) const;

  std::span<OldPage> old_pages() const { return old_pages_; }
  std::span<NewPage> new_pages() const { return new_pages_; }

  bool has_rows(BlockNumber old) const { return !old_pages_[old.value].roots.empty(); }

  // The row's new TID, or kGone. Any TID may be asked for.
  Tid find(Tid old) const;
  // The same for many. It lists those that stay, in order, in `staying`, which has room for all.
  struct Staying {
    BlockNumber block;
    OffsetNumber offset = 0;
    std::uint16_t index = 0;  // in `old`

    Tid tid() const { return {block, offset}; }
  };
  struct Found {
    std::size_t staying = 0;
    bool may_be_dangling = false;  // if not, none of the others is
  };
  static constexpr std::size_t kMostAtOnce = std::size_t{1} << 16;
  Found find(std::span<const Tid> old, Staying* staying) const;

  // Whether no index should hold the TID, as it is not even that of a dead row.
  bool is_dangling(Tid old) const {
    if (old.block.value >= old_pages_.size()) return true;
    const OldPage& page = old_pages_[old.block.value];
    return old.offset == 0 || old.offset > page.last_offset ||
           (page.has_vacancies && vacancies_[old.block.value].contains(old.offset));
  }

 private:
  std::span<OldPage> old_pages_;
  std::span<NewPage> new_pages_;
  // For each old page, the line pointers up to its last that are unused or heap-only.
  std::span<OffsetSet> vacancies_;
  Rows rows_ = Rows::move;
};

}  // namespace pgpvac::tidset
