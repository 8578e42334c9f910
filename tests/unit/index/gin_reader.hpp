// Reads a rewritten GIN index as the server does, by its downlinks, and requires on the way all
// that the server and amcheck rely on.
#pragma once

#include "index/gin/gin.hpp"
#include "index/gin/leaves.hpp"
#include "index_checks.hpp"
#include "support/samples/gin.hpp"

namespace pgpvac::index::gin {

struct Contents {
  struct Key {
    std::uint32_t value;  // its first four bytes
    Tids tids;

    friend bool operator==(const Key&, const Key&) = default;
  };

  Meta meta;
  std::vector<Key> keys;
  std::size_t posting_trees = 0;
  std::size_t segments = 0;
  Tids pending;
};

class IndexReader {
 public:
  static Contents read(MemoryStore& store) {
    REQUIRE(unsound_blocks(method(), store).empty());
    IndexReader reader(store);
    Page page;
    const Meta meta = reader.contents_.meta = read_meta(store, page);
    reader.read_entry_page(kRootBlock);
    reader.read_pending_pages(meta);
    REQUIRE(meta.entries == reader.contents_.keys.size());
    REQUIRE(meta.entry_pages == reader.entry_pages_);
    REQUIRE(meta.posting_pages == reader.posting_pages_);
    REQUIRE(meta.total_pages == store.pages.size());
    REQUIRE(meta.total_pages == 1 + meta.entry_pages + meta.posting_pages + meta.pending_pages);
    return reader.contents_;
  }

 private:
  explicit IndexReader(const MemoryStore& store) : store_(store) {}

  PageView page_in(BlockNumber block) const { return store_.pages.at(block.value).view(); }

  static std::uint32_t value_of(const IndexTuple& tuple) {
    return load<std::uint32_t>(tuple.bytes().data() + kIndexTupleHeaderSize);
  }

  void read_entry_page(BlockNumber block) {
    ++entry_pages_;
    const PageView page = page_in(block);
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      const IndexTuple tuple(page, offset);
      ensure(tuple.bytes().size() <= kMaxEntrySize && tuple.bytes().size() % kMaxAlign == 0,
             "a tuple has a size that the server could give it");
      if (role_of(block, page) == Role::entry_leaf) {
        contents_.keys.push_back({value_of(tuple), read_entry(page, offset)});
        continue;
      }
      read_entry_page(tuple.tid().block);
      ensure(value_of(tuple) == contents_.keys.back().value, "a downlink has the child's last key");
    }
  }

  Tids read_entry(PageView page, OffsetNumber offset) {
    Tids tids;
    if (const EntryTuple tuple(page, offset); tuple.has_tree()) {
      ++contents_.posting_trees;
      read_posting_page(tuple.root(), Tid{}, tids);
      return tids;
    }
    PageLists lists;
    decode_entries(page, offset, offset, lists);
    return {lists.all_tids().begin(), lists.all_tids().end()};
  }

  void read_posting_page(BlockNumber block, Tid downlink_key, Tids& tids) {
    ++posting_pages_;
    const PageView page = page_in(block);
    Bytes rest = posting_data(page);
    ensure(!rest.empty() && page.lower() == kPostingDataStart + rest.size(), "pd_lower is right");
    if (role_of(block, page) == Role::posting_leaf) {
      PageLists lists;
      decode_posting_leaf(page, lists);
      tids.insert(tids.end(), lists.all_tids().begin(), lists.all_tids().end());
      for (; !rest.empty(); rest = rest.subspan(compressed_size(rest.data()))) {
        ensure(compressed_size(rest.data()) <= kMaxSegmentSize, "a segment is short");
        ++contents_.segments;
      }
    }
    for (; !rest.empty(); rest = rest.subspan(kPostingItemSize)) {
      read_posting_page(load_tid(rest.data()).block, load_tid(&rest[sizeof(BlockNumber)]), tids);
    }
    const Tid bound = load_special<Special>(page).right == kNoBlock ? Tid{} : tids.back();
    ensure(downlink_key == bound && load_tid(page.data() + kPageHeaderSize) == bound,
           "a page and its downlink have the right bound");
  }

  void read_pending_pages(const Meta& meta) {
    for (BlockNumber block = meta.pending_head; block != kNoBlock;) {
      const PageView page = page_in(block);
      const auto special = load_special<Special>(page);
      std::set<Tid> rows;
      for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
        contents_.pending.push_back(IndexTuple(page, offset).tid());
        rows.insert(contents_.pending.back());
      }
      ensure(
          special.count <= page.last_offset() &&
              (special.has(flag::kListFullRow) ? special.count >= rows.size() : special.count == 0),
          "a pending page counts the rows that end on it");
      block = special.right;
      if (block == kNoBlock) REQUIRE(page.lower() + meta.tail_free_bytes == page.upper());
    }
  }

  const MemoryStore& store_;
  Contents contents_;
  std::uint32_t entry_pages_ = 0;
  std::uint32_t posting_pages_ = 0;
};

}  // namespace pgpvac::index::gin
