// Posting lists, which hold heap TIDs in rising order. Before PostgreSQL 9.4 a list was a plain
// array, and pg_upgrade keeps such lists. Since then it is compressed (GinPostingList, ginblock.h):
//
//   0 the first TID   6 the size of the differences   8 the differences, padded to an even size
//
// Each TID is taken as the number block << 11 | offset, and stored as its difference from the one
// before. A difference is written in varbyte encoding: seven bits to a byte, the lowest first, with
// the high bit set in every byte but the last.
#pragma once

#include <array>

#include "format/page.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index::gin {

enum class ListForm : std::uint8_t { plain, compressed };

inline constexpr std::size_t kListHeaderSize = 8;  // where GinPostingList.bytes begins
// The longest list that the server puts on a leaf of a posting tree.
inline constexpr std::size_t kMaxSegmentSize = 384;  // GinPostingListSegmentMaxSize, gindatapage.c

// The size that a compressed list claims, with its header and padding (SizeOfGinPostingList).
std::size_t compressed_size(const std::byte* list);

// The compressed list at the start of `bytes`. Throws Damage if it claims to be longer than they
// are.
Bytes first_compressed_list(Bytes bytes);

// Writes a list to `to`, and returns its size, which is zero if there are no TIDs. A subset of a
// list never needs more room than the whole list did.
std::size_t encode_list(std::span<const Tid> tids, ListForm form, std::byte* to);

// These three write a compressed list that lies at the start of `room`, and must not outgrow it.
// `last` is the TID that the list ends with so far, and what is added must rise from there.
//
// Begins a list with as many of `tids` as fit, and returns how many. `tids` is not empty.
std::size_t start_list(MutableBytes room, std::span<const Tid> tids);
// Appends as many of `tids` as fit, and returns how many.
std::size_t extend_list(MutableBytes room, Tid last, std::span<const Tid> tids);
// Appends the whole compressed list `next` without decoding it, or returns false if it does not
// fit.
bool join_lists(MutableBytes room, Tid last, Bytes next);

// The decoded lists of one page, so that all their TIDs are looked up in one batch.
class PageLists {
 public:
  PageLists();

  // Decodes one more list, which may be empty. Throws Damage unless its TIDs rise.
  void add(Bytes list, ListForm form);

  std::size_t list_count() const { return list_count_; }
  std::uint32_t tid_count() const { return starts_[list_count_]; }
  std::span<const Tid> all_tids() const { return {tids_.data(), tid_count()}; }
  std::span<const Tid> tids(std::size_t list) const {
    return {&tids_[starts_[list]], &tids_[starts_[list + 1]]};
  }

  // Returns how many TIDs are dead.
  std::uint32_t find_dead(tidset::Reader& dead);
  // The TIDs of a list that find_dead() did not find dead. They are packed in place, over the
  // list's own TIDs, so this may be called only once for each list.
  std::span<const Tid> take_survivors(std::size_t list);

 private:
  // On a page, a TID takes at least one byte. A list takes at least eight, for its own header or
  // for that of the tuple around it.
  static constexpr std::size_t kMaxTids = kPageSize;
  static constexpr std::size_t kMaxLists = kPageSize / 8;

  std::size_t list_count_ = 0;
  std::array<std::uint16_t, kMaxLists + 1> starts_;
  std::array<bool, kMaxTids> dead_;
  // The union keeps Tid's constructor from zeroing 64 kB for every page.
  union {
    std::array<Tid, kMaxTids + 1> tids_;  // NOLINT(readability-identifier-naming)
  };
};

}  // namespace pgpvac::index::gin
