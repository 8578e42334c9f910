// Lists of rising heap TIDs. Before PostgreSQL 9.4 a list was a plain array. Since then:
//
//   0 first TID   6 size of the rest   8 the rest, padded to an even size
//
// The rest are the differences from TID to TID, each taken as block << 11 | offset, in groups of
// seven bits, the lowest first. A byte's high bit says that another group follows.
#pragma once

#include <array>

#include "format/page.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index::gin {

enum class ListForm : std::uint8_t { plain, compressed };

// The compressed list at the start of `bytes`. Damage if it does not fit.
Bytes first_compressed_list(Bytes bytes);

// Returns the size. A subset of a list never takes more than the list did, and no TID takes none.
std::size_t encode_list(std::span<const Tid> tids, ListForm form, std::byte* to);

// The decoded lists of one page, so that all their TIDs are looked up in one batch.
class PageLists {
 public:
  PageLists();

  // Decodes one more list, which may be empty. Damage unless its TIDs rise.
  void add(Bytes list, ListForm form);

  std::size_t list_count() const { return list_count_; }
  std::uint32_t tid_count() const { return starts_[list_count_]; }
  std::span<const Tid> tids(std::size_t list) const {
    return {&tids_[starts_[list]], &tids_[starts_[list + 1]]};
  }

  // Returns how many TIDs are dead.
  std::uint32_t find_dead(tidset::Reader& dead);
  // The TIDs of a list that find_dead() spared. They overwrite the list's, so ask only once.
  std::span<const Tid> take_survivors(std::size_t list);

 private:
  // A TID takes at least one byte, and a list, or the tuple around it, eight.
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
