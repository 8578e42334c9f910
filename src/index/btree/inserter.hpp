// Inserting entries into a btree whose key columns are OIDs and names, as those of pg_class are.
// These two types compare as their bytes do, so no operator class is needed.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <variant>
#include <vector>

#include "index/btree/meta.hpp"
#include "index/btree/pivot.hpp"

namespace pgpvac::index::btree {

using KeyValue = std::variant<Oid, std::string_view>;

// After every WAL record the tree is sound. It does not check for duplicates, and it takes its new
// pages from the end of the file. All of it throws Damage.
class Inserter final : private PageSource {
 public:
  Inserter(PageStore& pages, BlockNumber end) : pages_(pages), old_end_(end), end_(end) {}

  void insert(std::span<const KeyValue> key, Tid tid);
  // A leaf may get many entries, so it is only committed by this, or when it splits.
  void flush();

 private:
  // The items of a page without its high key. They refer to bytes that someone else owns.
  using Items = std::vector<Bytes>;

  // An internal page on the way down, and the number of the item after the downlink taken.
  struct Step {
    BlockNumber block;
    std::size_t next_item;
  };

  Page& edit(BlockNumber block);
  void read(BlockNumber block, Page& into) override;
  void replace_items(BlockNumber block, const Node& node, const Items& items,
                     std::vector<Step>& path, const KeyShape& shape);
  void add_to_parent(BlockNumber left, std::uint32_t level, const Pivot& downlink,
                     std::vector<Step>& path, const KeyShape& shape);
  void commit(std::span<const BlockNumber> blocks);

  PageStore& pages_;
  BlockNumber old_end_;
  BlockNumber end_;
  std::map<BlockNumber, Page> edited_;
  std::set<BlockNumber> uncommitted_;
  std::vector<BlockNumber> touched_;  // by the insertion at hand, in the order of their edits
};

}  // namespace pgpvac::index::btree
