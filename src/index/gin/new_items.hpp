// The second stage of a rewrite: turning a stretch of the old index into the items of the new one.
// Dead rows are left out, the other TIDs are replaced, and every list is compressed. No item
// depends on another task, or on the page that it will be on.
#pragma once

#include "index/gin/entry_tuple.hpp"
#include "index/gin/old_walk.hpp"

namespace pgpvac::index::gin {

struct NewItem {
  enum class Kind : std::uint8_t {
    entry,  // a whole tuple for an entry leaf, with its posting list
    // A key that had a posting tree, or whose list no longer fits in its tuple, comes as any number
    // of segments and then the key. These items may be spread over many tasks.
    segment,
    key,  // as from EntryTuple::key()
    // The tuples that one row has on one old pending page, each padded to kMaxAlign.
    pending_row,
    unfinished_pending_row,  // it goes on in the next item
  };

  Kind kind;
  std::uint16_t size;
  std::uint32_t start;
  // These are set for segments and pending rows.
  std::uint32_t tid_count = 0;
  Tid last_tid{};
  BlockNumber old_block{};  // where the first TID came from
};

class NewItems {
 public:
  // Replaces the items of the previous stretch.
  void make_from(const Stretch& stretch, TidTranslator& tids);

  std::span<const NewItem> items() const { return items_; }
  Bytes bytes_of(const NewItem& item) const { return {&bytes_[item.start], item.size}; }

 private:
  void add_entries(const Stretch::Part& part, TidTranslator& tids);
  void add_posting_leaf(const Stretch::Part& part, TidTranslator& tids);
  void add_pending_page(const Stretch::Part& part, TidTranslator& tids);

  bool try_add_entry(Bytes key, std::span<const Tid> tids);
  void add_segments(std::span<const Tid> tids, BlockNumber old_block);
  void add_key(Bytes key);

  // The new TIDs, in the places of the old ones. They are valid until the next call.
  std::span<Tid> translate(std::span<const Tid> old, TidTranslator& tids);

  // Room for the bytes of the next item, which add_item() then takes.
  MutableBytes room(std::size_t size);
  NewItem& add_item(NewItem::Kind kind, std::size_t size);
  std::size_t bytes_used() const {
    return items_.empty() ? 0 : items_.back().start + items_.back().size;
  }

  std::vector<NewItem> items_;
  std::vector<std::byte> bytes_;
  std::vector<Tid> translated_;
};

}  // namespace pgpvac::index::gin
