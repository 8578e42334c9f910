// Reading a fork that a running server may write, extend, truncate or remove at any moment.
#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"
#include "format/page.hpp"

namespace pgpvac::storage {

// It never reads through a mapping, because a file that shrinks under one kills the reader.
class ChangingReader {
 public:
  // `path` is that of the fork's first segment.
  ChangingReader(std::string path, bool checksums)
      : path_(std::move(path)), checksums_(checksums) {}

  // Returns false if the files do not reach that block. The page may be new. A read that overlaps
  // the server's write can return parts of two versions, so a page that is not sound is read again.
  // Throws Damage if it stays that way.
  bool read(BlockNumber block, Page& into);

  // Starts to read the block into the page cache, and does not wait for it.
  void expect(BlockNumber block);
  // Whether the block is in the page cache. Asking does not bring it there.
  bool is_cached(BlockNumber block);

 private:
  // Null if there is no such file.
  const File* segment_of(BlockNumber block);
  bool copy(BlockNumber block, Page& into);

  std::string path_;
  bool checksums_;
  std::optional<std::uint32_t> segment_;
  std::optional<File> file_;
};

}  // namespace pgpvac::storage
