// Cached reads from an SLRU folder, such as pg_xact.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/slru.hpp"

namespace pgpvac::mvcc {

class Slru {
 public:
  // `root` is the data directory, and `cached_pages` is a power of two.
  Slru(std::string root, const SlruLayout& layout, std::size_t cached_pages);

  // Null if the page is not on disk. Valid until the next call.
  const std::byte* page(std::uint64_t number) {
    Buffer& buffer = buffers_[number & (buffers_.size() - 1)];
    if (!buffer.page || buffer.number != number) fill(buffer, number);
    return buffer.exists ? buffer.page->data() : nullptr;
  }

  // For a page that has changed on disk.
  void forget(std::uint64_t number) { buffers_[number & (buffers_.size() - 1)].page.reset(); }

  std::string path_of_page(std::uint64_t number) const {
    return root_ + "/" + layout_.path_of_page(number);
  }

 private:
  struct Buffer {
    std::unique_ptr<Page> page;
    std::uint64_t number = 0;
    bool exists = false;
  };

  void fill(Buffer& buffer, std::uint64_t number) const;

  std::string root_;
  SlruLayout layout_;
  std::vector<Buffer> buffers_;
};

}  // namespace pgpvac::mvcc
