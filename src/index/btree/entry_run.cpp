#include "index/btree/entry_run.hpp"

#include <algorithm>
#include <utility>

#include "base/vectorised.hpp"
#include "index/btree/pivot.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::btree {
namespace {

using Rows = EntryRun::Rows;

// The server's limit when it builds an index: a tenth of a page, with the line pointer.
constexpr std::size_t kMostPostingSize = 812;
constexpr std::size_t kLeastKeySize = kIndexTupleHeaderSize + kMaxAlign;

// One old tuple starts at most one new entry. With the padding of a posting list, that is less than
// twice its size. The entry that is open when a leaf begins, and the last copy, may add a page.
constexpr std::size_t kMostBytesPerLeaf = 4 * kPageSize;

// It works in whole steps, so it also copies up to 8 bytes that follow the key. On a page, at least
// the special area comes after a tuple.
[[gnu::always_inline]] inline void copy_key(std::byte* to, const std::byte* from,
                                            std::size_t size) {
  constexpr std::size_t kStep = 16;
  std::memcpy(to, from, kStep);
  for (std::size_t at = kStep; at < size; at += kStep) std::memcpy(to + at, from + at, kStep);
}

// The first word nearly always decides, which spares a call.
inline bool has_same_key(const std::byte* a, const std::byte* b, std::size_t key_size) {
  const auto info = [](const std::byte* tuple) {
    return load<std::uint16_t>(tuple + IndexTuple::kInfoAt) & IndexTuple::kHasNulls;
  };
  const std::size_t at = kIndexTupleHeaderSize;
  return load<std::uint64_t>(a + at) == load<std::uint64_t>(b + at) && info(a) == info(b) &&
         std::memcmp(a + at, b + at, key_size - at) == 0;
}

struct Sizes {
  std::uint32_t total = 0;
  std::uint32_t least = UINT32_MAX;
  std::uint32_t most = 0;
  std::uint32_t any_bits = 0;
};

PGPVAC_VECTORISED Sizes sizes_of(const std::byte* pointers, std::size_t count) {
  Sizes sizes;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t length =
        load<std::uint32_t>(pointers + i * sizeof(LinePointer)) >> LinePointer::kLengthShift;
    sizes.total += length;
    sizes.least = std::min(sizes.least, length);
    sizes.most = std::max(sizes.most, length);
    sizes.any_bits |= length;
  }
  return sizes;
}

const std::byte* first_pointer(const Node& leaf) {
  return leaf.page().data() + line_pointer_position(leaf.first());
}

// Items that overlap could overrun the room that is set aside for a leaf.
void require_possible_sizes(const Node& leaf) {
  const Sizes sizes = sizes_of(first_pointer(leaf), leaf.item_count());
  if (sizes.total > kPageSize) throw_overlapping_tuples();
  if (sizes.least < kLeastKeySize || sizes.most > kMaxItemSize || sizes.any_bits % kMaxAlign != 0)
    throw Damage(ProblemCode::index_page, "an item has a size that no btree entry has");
}

// `starts` holds the position of the first. Returns whether two neighbours may have equal keys.
PGPVAC_VECTORISED bool copy_plain_entries(const std::byte* __restrict page,
                                          const std::byte* __restrict pointers, Rows rows,
                                          std::byte* __restrict bytes,
                                          std::uint32_t* __restrict starts) {
  std::size_t position = *starts;
  std::uint64_t previous_digest = 1;
  bool is_repeated = false;
  for (const TidTranslator::Staying& row : rows) {
    const auto pointer = load<LinePointer>(pointers + row.index * sizeof(LinePointer));
    const std::byte* const tuple = page + pointer.position();
    const std::size_t size = pointer.length();
    copy_key(bytes + position, tuple, size);
    store_tid(bytes + position, row.tid());
    position += size;
    *++starts = static_cast<std::uint32_t>(position);

    const std::uint64_t digest = load<std::uint64_t>(tuple + kIndexTupleHeaderSize) * 2 +
                                 load<std::uint64_t>(tuple + size - kMaxAlign);
    is_repeated |= digest == std::exchange(previous_digest, digest);
  }
  return is_repeated;
}

}  // namespace

inline void EntryRun::close_entry() {
  if (open_.tid_count == 0) return;
  if (open_.tid_count > 1) finish_entry(&bytes_[starts_[end_]], open_.key_size, open_.tid_count);
  starts_[end_ + 1] =
      starts_[end_] + static_cast<std::uint32_t>(entry_size(open_.key_size, open_.tid_count));
  ++end_;
  open_.tid_count = 0;
}

void EntryRun::finish() {
  close_entry();
}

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
  require_possible_sizes(leaf);
  const Rows rows = tids.find_staying(batch.tids());
  if (rows.empty()) return;

  bytes_.resize(std::max(bytes_.size(), starts_[end_] + kMostBytesPerLeaf));
  starts_.resize(std::max(starts_.size(), end_ + rows.size() + 2));
  // With as many TIDs as items, the leaf has no posting list.
  if (batch.size() == leaf.item_count() && add_distinct_entries(leaf, rows)) return;
  add_any_entries(leaf, rows);
}

// The fast way, for plain entries of which none is merged with another. Returns false, with nothing
// added, if it finds that some may have to be.
bool EntryRun::add_distinct_entries(const Node& leaf, Rows rows) {
  const PageView page = leaf.page();
  const LinePointer head = page.line_pointer(leaf.first() + rows.front().index);
  if (merges_ && continues_open_entry(page.data() + head.position(), head.length())) return false;
  close_entry();
  const bool may_have_equal_keys =
      copy_plain_entries(page.data(), first_pointer(leaf), rows, bytes_.data(), &starts_[end_]);
  if (merges_ && may_have_equal_keys) return false;
  end_ += rows.size();
  // The next leaf may begin with the same key.
  if (merges_) open_ = {1, IndexTuple(&bytes_[starts_[--end_]]).bytes().size(), kMostPostingSize};
  return true;
}

void EntryRun::add_any_entries(const Node& leaf, Rows rows) {
  const PageView page = leaf.page();
  std::size_t tids_seen = 0;
  for (OffsetNumber offset = leaf.first(); !rows.empty(); ++offset) {
    const IndexTuple tuple(page.data() + page.line_pointer(offset).position());
    const HeapTids tids = heap_tids(tuple, offset);
    tids_seen += tids.count;
    std::size_t count = 0;
    while (count < rows.size() && rows[count].index < tids_seen) ++count;
    if (count == 0) continue;
    Rows staying = std::exchange(rows, rows.subspan(count)).first(count);

    const std::size_t key_size = tids.key_size(tuple);
    if (merges_ && continues_open_entry(tuple.bytes().data(), key_size))
      staying = add_to_open_entry(staying, offset);
    if (staying.empty()) continue;
    close_entry();
    std::byte* const entry = &bytes_[starts_[end_]];
    copy_key(entry, tuple.bytes().data(), key_size);
    store_tid(entry, staying.front().tid());
    IndexTuple::set_size(entry, key_size, false);
    // An old posting list is never cut up, which would repeat its key many times if that is long.
    open_ = {1, key_size, std::max(kMostPostingSize, tuple.bytes().size())};
    if (staying.size() > 1) add_to_open_entry(staying.subspan(1), offset);
  }
}

inline bool EntryRun::continues_open_entry(const std::byte* tuple, std::size_t key_size) const {
  return open_.tid_count > 0 && open_.key_size == key_size &&
         has_same_key(&bytes_[starts_[end_]], tuple, key_size);
}

// Returns those that do not fit.
Rows EntryRun::add_to_open_entry(Rows rows, OffsetNumber offset) {
  std::byte* const entry = &bytes_[starts_[end_]];
  std::byte* const list = entry + open_.key_size;
  if (open_.tid_count == 1) std::memcpy(list, entry, kTidSize);
  const std::size_t room = open_.most_size / kMaxAlign * kMaxAlign;
  const std::size_t most = (std::max(room, open_.key_size) - open_.key_size) / kTidSize;
  const std::size_t count =
      std::min(rows.size(), std::max(most, open_.tid_count) - open_.tid_count);
  std::byte* next = list + open_.tid_count * kTidSize;
  Tid previous = load_tid(next - kTidSize);
  for (const TidTranslator::Staying& row : rows.first(count)) {
    const Tid tid = row.tid();
    if (tid <= std::exchange(previous, tid)) [[unlikely]]
      throw Damage(ProblemCode::index_page, "the heap TIDs of equal keys do not rise", offset);
    store_tid(std::exchange(next, next + kTidSize), tid);
  }
  open_.tid_count += count;
  return rows.subspan(count);
}

void EntryRun::prepend(Bytes entries, std::size_t count) {
  std::size_t position = kPageSize - entries.size();
  std::ranges::copy(entries, bytes_.data() + position);
  first_ -= count;
  for (std::size_t index = 0; index < count; ++index) {
    starts_[first_ + index] = static_cast<std::uint32_t>(position);
    position += IndexTuple(&bytes_[position]).bytes().size();
  }
}

}  // namespace pgpvac::index::btree
