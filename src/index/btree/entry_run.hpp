// The entries of some neighbouring leaves as they go into a new index: without those of dead rows,
// with new TIDs, and deduplicated. They lie back to back, so one copy fills a page with them.
#pragma once

#include <vector>

#include "index/btree/entry.hpp"
#include "index/tid_translator.hpp"

namespace pgpvac::index::btree {

class EntryRun {
 public:
  using Rows = std::span<const TidTranslator::Staying>;

  // With `merges`, entries with the same bytes become posting lists. Without it, only the TIDs of
  // one old posting list stay together.
  void start(bool merges);
  // Throws Damage, without a block.
  void add_leaf(const Node& leaf, TidTranslator& tids);
  // Call it after the last leaf.
  void finish();
  // Puts the entries of a page that an earlier run has left unfinished in front.
  void prepend(Bytes entries, std::size_t count);

  std::size_t size() const { return end_ - first_; }
  IndexTuple operator[](std::size_t index) const { return IndexTuple(&bytes_[start_of(index)]); }
  // Of the entries from `first` up to, not including, `end`.
  Bytes bytes(std::size_t first, std::size_t end) const {
    return Bytes(bytes_).subspan(start_of(first), start_of(end) - start_of(first));
  }
  // Where each of them starts, and where the last ends, counted from any one place.
  std::span<const std::uint32_t> starts(std::size_t first, std::size_t end) const {
    return std::span(starts_).subspan(first_ + first, end - first + 1);
  }

 private:
  std::size_t start_of(std::size_t index) const { return starts_[first_ + index]; }
  bool add_distinct_entries(const Node& leaf, Rows rows);
  void add_any_entries(const Node& leaf, Rows rows);
  bool continues_open_entry(const std::byte* tuple, std::size_t key_size) const;
  Rows add_to_open_entry(Rows rows, OffsetNumber offset);
  void close_entry();

  // Both have a margin at the front, for prepend(). starts_[end_] is where the next entry goes.
  std::vector<std::byte> bytes_;
  std::vector<std::uint32_t> starts_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  bool merges_ = false;

  // The entry at starts_[end_], which may still get more TIDs. With one, it is a complete plain
  // entry. With more, they lie after its key, and its header is not up to date.
  struct OpenEntry {
    std::size_t tid_count = 0;  // zero if there is no such entry
    std::size_t key_size = 0;
    std::size_t most_size = 0;
  } open_;
};

}  // namespace pgpvac::index::btree
