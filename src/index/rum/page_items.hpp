// The decoded items of one page, so that all their TIDs are looked up in one batch.
#pragma once

#include "index/page_builder.hpp"
#include "index/rum/item_list.hpp"

namespace pgpvac::index::rum {

class PageItems {
 public:
  // An item takes at least two bytes.
  static constexpr std::size_t kCapacity = kPageSize / 2;

  explicit PageItems(PageView page) : page_(page) {}

  // The item lies on the page. Throws Damage if there are more than a page has room for.
  void add(const ListItem& item) {
    if (size_ == kCapacity) throw_overlapping_tuples();
    tids_[size_] = item.tid;
    const std::ptrdiff_t start = item.info.empty() ? 0 : item.info.data() - page_.data();
    infos_[size_++] = {static_cast<std::uint16_t>(start),
                       static_cast<std::uint16_t>(item.info.size())};
  }
  void clear() { size_ = 0; }

  std::uint32_t size() const { return size_; }
  std::span<const Tid> tids() const { return {tids_.data(), size_}; }
  ListItem operator[](std::size_t index) const {
    return {tids_[index], {page_.data() + infos_[index].start, infos_[index].size}};
  }

  // Returns how many items are dead. It must be called before is_dead().
  std::uint32_t find_dead(tidset::Reader& dead) {
    return static_cast<std::uint32_t>(dead.find(tids(), dead_.data()));
  }
  bool is_dead(std::size_t index) const { return dead_[index]; }

 private:
  struct Extent {
    std::uint16_t start;
    std::uint16_t size;
  };

  PageView page_;
  std::uint32_t size_ = 0;
  std::array<Extent, kCapacity> infos_;
  std::array<bool, kCapacity> dead_;
  // The union keeps Tid's constructor from zeroing the array for every page.
  union {
    std::array<Tid, kCapacity> tids_;  // NOLINT(readability-identifier-naming): it is private
  };
};

}  // namespace pgpvac::index::rum
