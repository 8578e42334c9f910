// The one way to read a relation's pages. Each comes out verified, or as Damage with its block.
#pragma once

#include <optional>
#include <string>

#include "base/problem.hpp"
#include "storage/fork_reader.hpp"
#include "storage/page_store.hpp"

namespace pgpvac::storage {

// The bytes of one block. They are verified only when asked for, so that a scan pays nothing for
// the pages that it passes over.
class PageOrDamage {
 public:
  PageOrDamage(PageView bytes, BlockNumber block, bool checksums)
      : bytes_(bytes), block_(block), checksums_(checksums) {}

  BlockNumber block() const { return block_; }

  // The page, which may be new. Throws Damage for a wrong checksum or an impossible header.
  PageView page() const {
    verify_page(bytes_, block_, checksums_);
    return bytes_;
  }

  // For a check or a repair, which must also look at a damaged page.
  PageView unverified() const { return bytes_; }

 private:
  PageView bytes_;
  BlockNumber block_;
  bool checksums_;
};

// A failed read is an Error. No file is opened before the first read.
class PageReader final : public PageSource {
 public:
  // `path` is that of the fork's first segment. Without `checksums`, only headers are verified.
  PageReader(std::string path, BlockNumber end, bool checksums)
      : files_(std::move(path), end), checksums_(checksums) {}

  const std::string& path() const { return files_.path(); }
  BlockNumber end() const { return files_.end(); }
  // The next read opens its file again.
  void close() { files_.close(); }

  void read(BlockNumber block, Page& into) override;
  // The same for one block for each page.
  void read_many(std::span<const BlockNumber> blocks, std::span<Page> into);
  // For a block before end(). The result refers to `into`.
  PageOrDamage fetch(BlockNumber block, Page& into);
  // For a block before end(). Returns the damage instead of throwing it.
  std::optional<Damage> try_read(BlockNumber block, Page& into);

  // The first pages of `wanted`, at least one, valid until the next call of either function. In a
  // worker they may be mapped, so use copy() where another process may be writing them.
  PageRun scan(BlockRange wanted);
  PageRun copy(BlockRange wanted) { return files_.copy(wanted); }
  void expect(BlockRange blocks) { files_.expect(blocks); }
  PageOrDamage at(const PageRun& run, BlockNumber block) const {
    return {run[block], block, checksums_};
  }

  // For small forks. Long ones take scan_blocks(), which can be stopped.
  template <typename Visit>
  void for_each_page(Visit visit) {
    Page page;
    for (BlockNumber block; block < end(); ++block) visit(fetch(block, page));
  }

 private:
  ForkReader files_;
  bool checksums_;
};

}  // namespace pgpvac::storage
