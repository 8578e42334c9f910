// Collects the heap TIDs of one index page and looks them up in the dead set all at once. That is
// faster than one lookup for each, because the cache misses overlap.
#pragma once

#include "index/index_tuple.hpp"
#include "index/page_builder.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index {

class TidBatch {
 public:
  static constexpr std::size_t kCapacity = kPageSize / kTidSize;

  // The constructor is not defaulted, so that the large arrays stay uninitialised.
  TidBatch() {}  // NOLINT(modernize-use-equals-default)

  // The fast way to fill the batch: takes the TID from the header of each item, from offset `first`
  // on. Returns false and leaves the batch empty if an item is malformed or has kAmReservedBit set.
  // The caller must then read the items one by one, through IndexTuple.
  bool take_plain_items(PageView page, OffsetNumber first);
  // The caller must not add more than kCapacity TIDs.
  void add(Tid tid) { tids_[size_++] = tid; }
  // Appends TIDs in their six-byte form on disk. Throws Damage if the batch would hold more than
  // fit on a page.
  void add_packed(const std::byte* packed, std::size_t count) {
    if (size_ + count > kCapacity) throw_overlapping_tuples();
    Tid* to = tids_.data() + size_;
    size_ += static_cast<std::uint32_t>(count);
    for (std::size_t i = 0; i < count; ++i) to[i] = load_tid(packed + i * kTidSize);
  }
  std::uint32_t size() const { return size_; }
  std::span<const Tid> tids() const { return {tids_.data(), size_}; }

  // Returns how many of the TIDs are dead. It must be called before is_dead() and
  // copy_live_items().
  std::uint32_t look_up(tidset::Reader& dead) {
    return static_cast<std::uint32_t>(dead.find({tids_.data(), size_}, dead_.data()));
  }
  bool is_dead(std::size_t index) const { return dead_[index]; }

  // Gives `builder` the items whose TIDs are not dead. The batch must hold exactly one TID from
  // each item of `page`, starting at offset `first`.
  void copy_live_items(PageView page, OffsetNumber first, PageBuilder& builder) const;

 private:
  std::uint64_t live_items_from(std::size_t start) const;

  std::uint32_t size_ = 0;
  // The union keeps Tid's constructor from zeroing the array for every page.
  union {
    std::array<Tid, kCapacity> tids_;  // NOLINT(readability-identifier-naming): it is private
  };
  std::array<bool, align_up(kCapacity, 64)> dead_;  // read 64 at a time
};

}  // namespace pgpvac::index
