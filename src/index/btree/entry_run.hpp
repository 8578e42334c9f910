// The entries of some neighbouring leaves as they go into a new index: without those of dead rows,
// with new TIDs, and deduplicated. They lie back to back, so one copy fills a page with them.
#pragma once

#include <vector>

#include "index/btree/entry.hpp"
#include "index/tid_translator.hpp"

namespace pgpvac::index::btree {

class EntryRun {
 public:
  // With `merges`, entries with the same bytes become posting lists. Without it, only the TIDs of
  // one old posting list stay together.
  void start(bool merges);
  // Throws Damage, without a block.
  void add_leaf(const Node& leaf, TidTranslator& tids);
  // Call it after the last leaf.
  void finish() { close_entry(); }
  // Puts the entries of a page that an earlier run has left unfinished in front.
  void prepend(Bytes entries, std::size_t count);

  std::size_t size() const { return end_ - first_; }
  IndexTuple operator[](std::size_t index) const { return IndexTuple(&bytes_[start_of(index)]); }
  // Of the entries from `first` up to, not including, `end`.
  Bytes bytes(std::size_t first, std::size_t end) const {
    return Bytes(bytes_).subspan(start_of(first), start_of(end) - start_of(first));
  }

 private:
  std::size_t start_of(std::size_t index) const { return starts_[first_ + index]; }
  bool add_distinct_entries(const Node& leaf);
  void reopen_last_entry();
  void add_any_entries(const Node& leaf);
  bool continues_open_entry(const std::byte* tuple, std::size_t key_size) const;
  bool add_to_open_entry(Tid tid, OffsetNumber offset);
  void close_entry();

  // Both have a margin at the front, for prepend(). starts_[end_] is where the next entry goes.
  std::vector<std::byte> bytes_;
  std::vector<std::uint32_t> starts_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  bool merges_ = false;
  std::vector<Tid> found_;  // the new TIDs of the leaf at hand

  // The entry at starts_[end_], which may still get more TIDs. They lie after its key.
  struct OpenEntry {
    std::size_t tid_count = 0;  // zero if there is no such entry
    std::size_t key_size = 0;
    std::size_t most_size = 0;
    Tid last_tid;
  } open_;
};

}  // namespace pgpvac::index::btree
