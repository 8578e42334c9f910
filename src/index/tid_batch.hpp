// The heap TIDs of one page, looked up all at once so that their cache misses overlap.
#pragma once

#include "index/index_tuple.hpp"
#include "index/page_builder.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index {

class TidBatch {
 public:
  static constexpr std::size_t kCapacity = kPageSize / kTidSize;

  // Not defaulted: the arrays are large, and stay uninitialised.
  TidBatch() {}  // NOLINT(modernize-use-equals-default)

  // Makes it the TIDs in the headers of the page's items from `first` on. False, and empty, if
  // IndexTuple would refuse one of them, or one has the method bit.
  bool take_plain_items(PageView page, OffsetNumber first);
  // The caller keeps within kCapacity.
  void add(Tid tid) { tids_[size_++] = tid; }
  // Appends TIDs as they lie in a tuple. Damage if they are more than a page can hold.
  void add_packed(const std::byte* packed, std::size_t count) {
    if (size_ + count > kCapacity) throw_overlapping_tuples();
    Tid* to = tids_.data() + size_;
    size_ += static_cast<std::uint32_t>(count);
    for (std::size_t i = 0; i < count; ++i) to[i] = load_tid(packed + i * kTidSize);
  }
  std::uint32_t size() const { return size_; }

  // Returns how many are dead. Only then do is_dead() and copy_live_items() work.
  std::uint32_t look_up(tidset::Reader& dead) {
    return static_cast<std::uint32_t>(dead.find({tids_.data(), size_}, dead_.data()));
  }
  bool is_dead(std::size_t index) const { return dead_[index]; }

  // For a batch with one TID from each item of `page`, starting at `first`.
  void copy_live_items(PageView page, OffsetNumber first, PageBuilder& builder) const;

 private:
  std::uint32_t size_ = 0;
  union {
    std::array<Tid, kCapacity> tids_;  // NOLINT(readability-identifier-naming): it is private
  };
  std::array<bool, align_up(kCapacity, 64)> dead_;
};

}  // namespace pgpvac::index
