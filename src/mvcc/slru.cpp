#include "mvcc/slru.hpp"

#include <fcntl.h>

#include "base/file.hpp"

namespace pgpvac::mvcc {

Slru::Slru(std::string root, const SlruLayout& layout, std::size_t cached_pages)
    : root_(std::move(root)), layout_(layout), buffers_(cached_pages) {}

void Slru::fill(Buffer& buffer, std::uint64_t number) const {
  // The buffer stays empty until the read has succeeded, so that an exception caches nothing.
  std::unique_ptr<Page> page = buffer.page ? std::move(buffer.page) : std::make_unique<Page>();
  const auto file = File::open_if_exists(path_of_page(number), O_RDONLY);
  const bool exists =
      file && file->read_some(SlruLayout::byte_offset_of_page(number), page->bytes) == kPageSize;
  buffer = {std::move(page), number, exists};
}

}  // namespace pgpvac::mvcc
