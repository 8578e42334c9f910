// The heap TIDs of one page, looked up all at once so that their cache misses overlap.
#pragma once

#include <memory>

#include "index/index_tuple.hpp"
#include "index/page_builder.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index {

class TidBatch {
 public:
  // More than a page can hold, and room for a TID from each line pointer after that.
  static constexpr std::size_t kCapacity = kPageSize / kTidSize + kMaxIndexItems;

  // Not defaulted: the arrays are large, and stay uninitialised.
  TidBatch() {}  // NOLINT(modernize-use-equals-default,cppcoreguidelines-pro-type-member-init)

  // The caller keeps within kCapacity.
  void add(Tid tid) { std::construct_at(tids_.data() + size_++, tid); }
  std::uint32_t size() const { return size_; }

  // Returns how many are dead. Only then do is_dead() and copy_live_items() work.
  std::uint32_t look_up(tidset::Reader& dead) {
    return static_cast<std::uint32_t>(dead.find({tids_.data(), size_}, dead_.data()));
  }
  bool is_dead(std::size_t index) const { return dead_[index]; }

  // For a batch with one TID from each item of `page`, starting at `first`.
  void copy_live_items(PageView page, OffsetNumber first, PageBuilder& builder) const {
    // Choosing first and copying later leaves no branch that depends on which TIDs are dead.
    std::array<std::uint32_t, kMaxIndexItems> live;
    std::size_t count = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      live[count] = page.line_pointer(static_cast<OffsetNumber>(first + i)).bits;
      count += dead_[i] ? 0 : 1;
    }
    for (const std::uint32_t bits : std::span(live).first(count)) {
      const LinePointer pointer{bits};
      builder.add({page.data() + pointer.position(), pointer.length()}, pointer.state());
    }
  }

 private:
  std::uint32_t size_ = 0;
  union {
    std::array<Tid, kCapacity> tids_;
  };
  std::array<bool, kCapacity> dead_;
};

}  // namespace pgpvac::index
