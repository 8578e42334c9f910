#include "mvcc/slru.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/file.hpp"

namespace pgpvac::mvcc {

std::string slru_segment_path(const std::string& folder, std::uint32_t segment) {
  return fmt::format("{}/{:04X}", folder, segment);
}

Slru::Slru(std::string folder, std::size_t cached_pages)
    : folder_(std::move(folder)), slots_(cached_pages) {}

void Slru::fill(Slot& slot, std::uint32_t number) const {
  // Empty while the read can throw, so that a failure caches nothing.
  std::unique_ptr<Page> page = slot.page ? std::move(slot.page) : std::make_unique<Page>();
  const auto file = File::open_if_exists(path_of_page(number), O_RDONLY);
  const bool exists =
      file && file->read_some(number % kSlruPagesPerSegment * kPageSize, page->bytes) == kPageSize;
  slot = {std::move(page), number, exists};
}

}  // namespace pgpvac::mvcc
