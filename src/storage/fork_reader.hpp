// The bytes of one fork of a relation, across its segment files. Other modules read through a
// PageReader, which verifies them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/mapping.hpp"
#include "format/page.hpp"

namespace pgpvac::storage {

// Where a block starts in its segment file.
inline std::uint64_t offset_in_segment(BlockNumber block) {
  return std::uint64_t{block.value % kBlocksPerSegment} * kPageSize;
}

// Consecutive pages, not verified yet.
struct PageRun {
  BlockRange blocks;
  const std::byte* data = nullptr;

  PageView operator[](BlockNumber block) const {
    return PageView(data + std::size_t{block - blocks.first} * kPageSize);
  }
};

class ForkReader {
 public:
  static constexpr std::uint32_t kRunBlocks = 256;

  // Only blocks before `end` may be asked for. No file is opened before the first read.
  ForkReader(std::string fork_path, BlockNumber end);

  BlockNumber end() const { return end_; }
  const std::string& path() const { return path_; }
  // The next read opens its file again.
  void close() {
    mapping_.reset();
    file_.reset();
  }

  // A copy, not verified yet. A failed read is an Error.
  void read(BlockNumber block, Page& into) { read({&block, 1}, {&into, 1}); }
  // The same for one block for each page. Neighbours share a system call.
  void read(std::span<const BlockNumber> blocks, std::span<Page> into);

  // The first pages of `wanted`: at least one, at most kRunBlocks, valid until the next call.
  // They may be mapped, so a failed read can be a SIGBUS: use this in workers only.
  PageRun scan(BlockRange wanted);
  // The same, but never mapped.
  PageRun copy(BlockRange wanted);
  // Starts to read blocks of one segment into the page cache, and does not wait for them.
  void expect(BlockRange blocks);

 private:
  const File& segment(std::uint32_t number);
  void map_window_of(BlockNumber block);

  std::string path_;
  BlockNumber end_;
  std::optional<File> file_;
  std::uint32_t file_number_ = 0;
  std::optional<Mapping> mapping_;  // of a window of one segment
  BlockRange mapped_;
  std::vector<Page> copies_;
};

}  // namespace pgpvac::storage
