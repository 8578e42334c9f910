// Page checksums and CRC-32C, with the processor's best instructions chosen at run time.
#pragma once

#include "base/bytes.hpp"
#include "format/page.hpp"

namespace pgpvac {

// `block` counts from the start of the fork, not of the segment.
std::uint16_t page_checksum(PageView page, BlockNumber block);
// What a processor without vector extensions runs; tests hold the two equal.
std::uint16_t portable_page_checksum(PageView page, BlockNumber block);

struct PlacedPage {
  Page* page = nullptr;
  BlockNumber block;
};
// Sets the checksums of all that are not new. Several pages are summed at once, which is faster.
void set_page_checksums(std::span<const PlacedPage> pages);

class Crc32c {
 public:
  Crc32c& add(Bytes bytes);
  std::uint32_t value() const { return ~state_; }

 private:
  std::uint32_t state_ = 0xFFFFFFFF;
};

inline std::uint32_t crc32c(Bytes bytes) {
  return Crc32c().add(bytes).value();
}

}  // namespace pgpvac
