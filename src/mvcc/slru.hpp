// Cached reads from a folder of numbered segments, such as pg_xact.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/page.hpp"

namespace pgpvac::mvcc {

inline constexpr std::uint32_t kSlruPagesPerSegment = 32;
inline constexpr std::uint32_t kXidsPerCommitLogPage = kPageSize * 4;
inline constexpr std::uint32_t kXidsPerTimestampPage = kPageSize / 10;

std::string slru_segment_path(const std::string& folder, std::uint32_t segment);

class Slru {
 public:
  // `cached_pages` is a power of two.
  Slru(std::string folder, std::size_t cached_pages);

  // Null if the page is not on disk. Valid until the next call.
  const std::byte* page(std::uint32_t number) {
    Slot& slot = slots_[number & (slots_.size() - 1)];
    if (!slot.page || slot.number != number) fill(slot, number);
    return slot.exists ? slot.page->data() : nullptr;
  }

  std::string path_of_page(std::uint32_t number) const {
    return slru_segment_path(folder_, number / kSlruPagesPerSegment);
  }

 private:
  struct Slot {
    std::unique_ptr<Page> page;
    std::uint32_t number = 0;
    bool exists = false;
  };

  void fill(Slot& slot, std::uint32_t number) const;

  std::string folder_;
  std::vector<Slot> slots_;
};

}  // namespace pgpvac::mvcc
