#include "index/btree/entry_run.hpp"

#include <algorithm>

#include "index/btree/pivot.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::btree {
namespace {

// The server's limit when it builds an index: a tenth of a page, with the line pointer.
constexpr std::size_t kMostPostingSize = 812;
constexpr std::size_t kLeastKeySize = kIndexTupleHeaderSize + kMaxAlign;

// One old tuple starts at most one new entry. With the padding of a posting list, that is less than
// twice its size. The entry that is open when a leaf begins, and the last copy, may add a page.
constexpr std::size_t kMostBytesPerLeaf = 4 * kPageSize;

// It works in whole steps, so it also copies up to 8 bytes that follow the key. On a page, at least
// the special area comes after a tuple.
void copy_key(std::byte* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t kStep = 16;
  std::memcpy(to, from, kStep);
  for (std::size_t at = kStep; at < size; at += kStep) std::memcpy(to + at, from + at, kStep);
}

// The first word nearly always decides, which spares a call.
bool has_same_key(const std::byte* a, const std::byte* b, std::size_t key_size) {
  const auto info = [](const std::byte* tuple) {
    return load<std::uint16_t>(tuple + IndexTuple::kInfoAt) & IndexTuple::kHasNulls;
  };
  const std::size_t at = kIndexTupleHeaderSize;
  return load<std::uint64_t>(a + at) == load<std::uint64_t>(b + at) && info(a) == info(b) &&
         std::memcmp(a + at, b + at, key_size - at) == 0;
}

// For a leaf of plain entries.
bool has_equal_neighbours(const Node& leaf) {
  const PageView page = leaf.page();
  for (OffsetNumber offset = leaf.first(); offset < leaf.last(); ++offset) {
    const LinePointer a = page.line_pointer(offset);
    const LinePointer b = page.line_pointer(offset + 1);
    if (a.length() == b.length() &&
        has_same_key(page.data() + a.position(), page.data() + b.position(), a.length()))
      return true;
  }
  return false;
}

void require_possible_key(std::size_t size, OffsetNumber offset) {
  if (size < kLeastKeySize || size > kMaxItemSize || size % kMaxAlign != 0) [[unlikely]]
    throw Damage(ProblemCode::index_page, "no btree entry has this size", offset);
}

// Throws Damage if the items together are larger than a page, so that a leaf cannot overrun the
// room that is set aside for it.
void require_no_overlap(const Node& leaf) {
  std::size_t total = 0;
  for (OffsetNumber offset = leaf.first(); offset <= leaf.last(); ++offset)
    total += leaf.page().line_pointer(offset).length();
  if (total > kPageSize) throw_overlapping_tuples();
}

}  // namespace

void EntryRun::start(bool merges) {
  merges_ = merges;
  first_ = end_ = kMaxIndexItems;
  if (starts_.empty()) {
    starts_.resize(end_ + 1);
    bytes_.resize(kPageSize);
  }
  starts_[end_] = kPageSize;
  open_ = {};
}

void EntryRun::add_leaf(const Node& leaf, TidTranslator& tids) {
  TidBatch batch;
  collect_heap_tids(leaf, batch);
  require_no_overlap(leaf);
  found_.resize(std::max<std::size_t>(found_.size(), batch.size()));
  tids.translate(batch.tids(), found_.data());

  bytes_.resize(std::max(bytes_.size(), starts_[end_] + kMostBytesPerLeaf));
  starts_.resize(std::max(starts_.size(), end_ + batch.size() + 2));
  // With as many TIDs as items, the leaf has no posting list.
  if (batch.size() == leaf.item_count() && add_distinct_entries(leaf)) return;
  add_any_entries(leaf);
}

// The fast way, for plain entries of which none is merged with another. Returns false, with nothing
// added, if it finds that some may have to be.
bool EntryRun::add_distinct_entries(const Node& leaf) {
  const PageView page = leaf.page();
  const OffsetNumber first = leaf.first();
  const std::size_t count = leaf.item_count();
  if (count == 0) return true;
  const LinePointer head = page.line_pointer(first);
  if (merges_ && (has_equal_neighbours(leaf) ||
                  continues_open_entry(page.data() + head.position(), head.length()))) {
    return false;
  }
  close_entry();

  // Whether a row stays cannot be predicted. So every entry is copied, and one that is gone is
  // overwritten by the next.
  std::byte* const bytes = bytes_.data();
  std::uint32_t* start = &starts_[end_];
  std::uint32_t position = *start;
  for (std::size_t i = 0; i < count; ++i) {
    const auto offset = static_cast<OffsetNumber>(first + i);
    const LinePointer pointer = page.line_pointer(offset);
    require_possible_key(pointer.length(), offset);
    copy_key(bytes + position, page.data() + pointer.position(), pointer.length());
    store_tid(bytes + position, found_[i]);
    const std::uint32_t stays = TidTranslator::is_gone(found_[i]) ? 0 : 1;
    position += pointer.length() & -stays;
    start += stays;
    *start = position;
  }
  const std::size_t added = start - &starts_[end_];
  end_ += added;
  if (merges_ && added > 0) reopen_last_entry();
  return true;
}

// The next leaf may begin with the same key.
void EntryRun::reopen_last_entry() {
  const IndexTuple last(&bytes_[starts_[--end_]]);
  open_ = {1, last.bytes().size(), kMostPostingSize, last.tid()};
  store_tid(&bytes_[starts_[end_] + open_.key_size], open_.last_tid);
}

void EntryRun::add_any_entries(const Node& leaf) {
  const Tid* found = found_.data();
  for (OffsetNumber offset = leaf.first(); offset <= leaf.last(); ++offset) {
    const IndexTuple tuple(leaf.page(), offset);
    const HeapTids tids = heap_tids(tuple, offset);
    const std::size_t key_size = tids.key_size(tuple);
    require_possible_key(key_size, offset);
    require_possible_key(tuple.bytes().size(), offset);
    bool has_open_key = merges_ && continues_open_entry(tuple.bytes().data(), key_size);
    for (const Tid tid : std::span(found, tids.count)) {
      if (TidTranslator::is_gone(tid) || (has_open_key && add_to_open_entry(tid, offset))) continue;
      close_entry();
      std::byte* const entry = &bytes_[starts_[end_]];
      copy_key(entry, tuple.bytes().data(), key_size);
      store_tid(entry + key_size, tid);
      // An old posting list is never cut up, which would repeat its key many times if that is long.
      open_ = {1, key_size, std::max(kMostPostingSize, tuple.bytes().size()), tid};
      has_open_key = true;
    }
    found += tids.count;
  }
}

bool EntryRun::continues_open_entry(const std::byte* tuple, std::size_t key_size) const {
  return open_.tid_count > 0 && open_.key_size == key_size &&
         has_same_key(&bytes_[starts_[end_]], tuple, key_size);
}

bool EntryRun::add_to_open_entry(Tid tid, OffsetNumber offset) {
  if (tid <= open_.last_tid) [[unlikely]]
    throw Damage(ProblemCode::index_page, "the heap TIDs of equal keys do not rise", offset);
  if (entry_size(open_.key_size, open_.tid_count + 1) > open_.most_size) return false;
  store_tid(&bytes_[starts_[end_] + open_.key_size + open_.tid_count++ * kTidSize], tid);
  open_.last_tid = tid;
  return true;
}

void EntryRun::close_entry() {
  if (open_.tid_count == 0) return;
  finish_entry(&bytes_[starts_[end_]], open_.key_size, open_.tid_count);
  starts_[end_ + 1] =
      starts_[end_] + static_cast<std::uint32_t>(entry_size(open_.key_size, open_.tid_count));
  ++end_;
  open_.tid_count = 0;
}

void EntryRun::prepend(Bytes entries, std::size_t count) {
  std::size_t position = kPageSize - entries.size();
  std::ranges::copy(entries, &bytes_[position]);
  first_ -= count;
  for (std::size_t index = 0; index < count; ++index) {
    starts_[first_ + index] = static_cast<std::uint32_t>(position);
    position += IndexTuple(&bytes_[position]).bytes().size();
  }
}

}  // namespace pgpvac::index::btree
