#include "index/btree/inserter.hpp"

#include <algorithm>
#include <utility>

#include "index/btree/upper_levels.hpp"
#include "index/page_builder.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::btree {
namespace {

// An entry that is to be inserted.
class NewEntry {
 public:
  NewEntry(std::span<const KeyValue> key, Tid tid) : key_(key), tid_(tid) {
    bytes_.resize(kIndexTupleHeaderSize);
    std::uint16_t flags = 0;
    for (const KeyValue& value : key) {
      if (const Oid* oid = std::get_if<Oid>(&value)) {
        append(bytes_of(*oid), {sizeof(Oid), alignof(Oid)});
      } else {
        // An index stores a name as a C string.
        append(text_bytes(std::get<std::string_view>(value)), {ColumnLayout::kCString, 1});
        bytes_.push_back(std::byte{0});
        flags = IndexTuple::kHasVarWidth;
      }
    }
    bytes_.resize(align_up(bytes_.size(), kMaxAlign));
    store_tid(bytes_.data(), tid);
    store(&bytes_[IndexTuple::kInfoAt], static_cast<std::uint16_t>(flags | bytes_.size()));
  }

  Bytes bytes() const { return bytes_; }
  Tid tid() const { return tid_; }
  KeyShape shape() const { return {.columns = columns_, .has_equal_images = true}; }

  // Whether a search for this entry passes the pivot on its right.
  bool follows_pivot(const IndexTuple& pivot) const {
    const std::size_t count = std::min(Pivot::column_count(pivot), key_.size());
    if (const auto order = compare_key(pivot, count); order != 0) return order > 0;
    const std::optional<Tid> heap_tid = Pivot::heap_tid(pivot);
    return !heap_tid || tid_ > *heap_tid;
  }

  // Whether it comes after the entry's first TID.
  bool follows_entry(const IndexTuple& entry) const {
    if (const auto order = compare_key(entry); order != 0) return order > 0;
    return tid_ > load_tid(entry.bytes().data() + heap_tids(entry, 0).position);
  }

  std::strong_ordering compare_key(const IndexTuple& tuple) const {
    return compare_key(tuple, key_.size());
  }

 private:
  void append(Bytes value, ColumnLayout layout) {
    bytes_.resize(align_up(bytes_.size(), layout.alignment));
    bytes_.insert(bytes_.end(), value.begin(), value.end());
    columns_.push_back(layout);
  }

  std::strong_ordering compare_key(const IndexTuple& tuple, std::size_t count) const {
    ValueCursor values = values_of(tuple, count);
    for (std::size_t column = 0; column < count; ++column) {
      const std::optional<Bytes> value = values.next(columns_[column]);
      if (!value) throw Damage(ProblemCode::index_page, "a catalog's index holds a NULL");
      const KeyValue other = std::holds_alternative<Oid>(key_[column])
                                 ? KeyValue(load<Oid>(value->data()))
                                 : KeyValue(terminated_text(*value));
      if (const auto order = key_[column] <=> other; order != 0) return order;
    }
    return std::strong_ordering::equal;
  }

  std::span<const KeyValue> key_;
  Tid tid_;
  std::vector<ColumnLayout> columns_;
  std::vector<std::byte> bytes_;
};

std::vector<Bytes> items_of(const Node& node) {
  std::vector<Bytes> items;
  for (OffsetNumber offset = node.first(); offset <= node.last(); ++offset)
    items.push_back(IndexTuple(node.page(), offset).bytes());
  return items;
}

Bytes high_key_of(const Node& node) {
  return node.is_rightmost() ? Bytes{} : IndexTuple(node.page(), kHighKey).bytes();
}

std::size_t room_for_items(std::span<const Bytes> items) {
  std::size_t room = 0;
  for (const Bytes item : items) room += align_up(item.size(), kMaxAlign) + sizeof(LinePointer);
  return room;
}

// The LP_DEAD marks are only hints, and are not kept.
void fill_page(Page& page, Special special, Bytes high_key, std::span<const Bytes> items) {
  Page empty;
  empty.initialise(sizeof special);
  special.flags &= ~(flag::kHasGarbage | flag::kSplitEnd);
  special.cycle_id = 0;
  store_special(empty, special);
  PageBuilder builder(empty.view(), page);
  if (!high_key.empty()) builder.add(high_key);
  for (const Bytes item : items) builder.add(item);
  builder.finish();
}

// A copy of a posting list tuple with some of its TIDs.
std::vector<std::byte> part_of(const IndexTuple& entry, std::size_t first, std::size_t end) {
  const std::size_t key_size = heap_tids(entry, 0).position;
  std::vector<std::byte> part(entry.bytes().begin(), entry.bytes().end());
  std::ranges::copy(entry.bytes().subspan(key_size + first * kTidSize, (end - first) * kTidSize),
                    &part[key_size]);
  finish_entry(part.data(), key_size, end - first);
  part.resize(entry_size(key_size, end - first));
  return part;
}

// If the new TID falls inside the posting list before it, that is cut in two, into `halves`.
void add_entry(const NewEntry& entry, std::vector<Bytes>& items,
               std::array<std::vector<std::byte>, 2>& halves) {
  auto place = std::ranges::partition_point(
      items, [&](Bytes item) { return entry.follows_entry(IndexTuple(item.data())); });
  if (place != items.begin()) {
    const IndexTuple before(place[-1].data());
    const HeapTids tids = heap_tids(before, 0);
    std::size_t lower = 0;
    while (lower < tids.count &&
           load_tid(&before.bytes()[tids.position + lower * kTidSize]) < entry.tid())
      ++lower;
    if (entry.compare_key(before) == 0 && lower < tids.count) {
      halves = {part_of(before, 0, lower), part_of(before, lower, tids.count)};
      place[-1] = halves[0];
      place = items.insert(place, halves[1]);
    }
  }
  items.insert(place, entry.bytes());
}

}  // namespace

void Inserter::read(BlockNumber block, Page& into) {
  const auto found = edited_.find(block);
  if (found == edited_.end()) return pages_.read(block, into);
  into = found->second;
}

Page& Inserter::edit(BlockNumber block) {
  const auto [entry, is_new] = edited_.try_emplace(block);
  if (is_new && block < old_end_) pages_.read(block, entry->second);
  if (std::ranges::count(touched_, block) == 0) touched_.push_back(block);
  return entry->second;
}

void Inserter::insert(std::span<const KeyValue> key, Tid tid) {
  const NewEntry entry(key, tid);
  Page page;
  const Meta meta = read_meta(*this, page);
  if (!orders_by_heap_tid(meta) || meta.root == kNoPage)
    throw bad_link(kMetaBlock, "a catalog's index is empty, or of an old version");

  std::vector<Step> path;
  VisitedPages visited(end_);
  BlockNumber block = meta.root;
  for (std::uint32_t level = meta.level;;) {
    visited.enter(path.empty() ? kMetaBlock : path.back().block, block);
    const Node node = read_node(*this, block, level, page);
    if (!node.is_rightmost() &&
        (node.has(flag::kHalfDead) || entry.follows_pivot(IndexTuple(node.page(), kHighKey)))) {
      block = node.right();  // the right half of an unfinished split has no downlink
      continue;
    }
    Items items = items_of(node);
    if (level == 0) {
      std::array<std::vector<std::byte>, 2> halves;
      add_entry(entry, items, halves);
      touched_.clear();
      replace_items(block, node, items, path, entry.shape());
      break;
    }
    if (items.empty()) throw bad_link(block, "the internal page has no downlink");
    const auto after = std::partition_point(items.begin() + 1, items.end(), [&](Bytes item) {
      return entry.follows_pivot(IndexTuple(item.data()));
    });
    path.push_back({block, static_cast<std::size_t>(after - items.begin())});
    block = IndexTuple(after[-1].data()).tid().block;
    --level;
  }

  uncommitted_.insert(touched_.begin(), touched_.end());
  if (touched_.size() > 1) commit(touched_);
}

// A standby restores the pages of a split one by one, while queries go on. So they are edited in
// the order in which each state is one that a search can cope with: the new right half, the left
// half, the old right sibling, and then the level above.
void Inserter::replace_items(BlockNumber block, const Node& node, const Items& items,
                             std::vector<Step>& path, const KeyShape& shape) {
  const Bytes old_high_key = high_key_of(node);
  const std::size_t room = room_for_items(items);
  if (room + room_for_items({&old_high_key, 1}) <= kItemRoom)
    return fill_page(edit(block), node.special(), old_high_key, items);

  std::size_t middle = 1;
  while (middle + 1 < items.size() && room_for_items(std::span(items).first(middle)) < room / 2)
    ++middle;
  const IndexTuple first_right(items.at(middle).data());
  Pivot pivot = node.level() == 0 ? Pivot(IndexTuple(items[middle - 1].data()), first_right, shape)
                                  : Pivot(first_right);
  const Pivot minus_infinity = Pivot::minus_infinity(first_right.tid().block);
  Items right_items(items.begin() + static_cast<std::ptrdiff_t>(middle), items.end());
  if (node.level() > 0) right_items.front() = minus_infinity.bytes();

  // If the page was the left half of an unfinished split, its right half now takes that role.
  const BlockNumber right = std::exchange(end_, end_ + 1);
  Special special = node.special();
  special.flags &= ~flag::kRoot;
  fill_page(edit(right), {block, special.right, special.level, special.flags}, old_high_key,
            right_items);
  // The top level has siblings only if a crash has cut the root's own split short. The server
  // finishes that split and this one when it next passes by.
  const bool lacks_parent = path.empty() && !node.has(flag::kRoot);
  special.right = right;
  special.flags &= ~flag::kIncompleteSplit;
  if (lacks_parent) special.flags |= flag::kIncompleteSplit;
  fill_page(edit(block), special, pivot.bytes(), std::span(items).first(middle));
  if (!node.is_rightmost()) {
    Page& sibling = edit(node.right());
    Special links = Node(sibling.view()).special();
    links.left = right;
    store_special(sibling, links);
  }
  pivot.set_downlink(right);
  if (!lacks_parent) add_to_parent(block, node.level(), pivot, path, shape);
}

void Inserter::add_to_parent(BlockNumber left, std::uint32_t level, const Pivot& downlink,
                             std::vector<Step>& path, const KeyShape& shape) {
  Page page;
  if (path.empty()) {
    const BlockNumber root = std::exchange(end_, end_ + 1);
    const Pivot first = Pivot::minus_infinity(left);
    fill_page(edit(root), {kNoPage, kNoPage, level + 1, flag::kRoot}, {},
              std::array{first.bytes(), downlink.bytes()});
    return set_root(edit(kMetaBlock), root, level + 1);
  }
  const Step step = path.back();
  path.pop_back();
  const Node parent = read_node(*this, step.block, level + 1, page);
  Items items = items_of(parent);
  items.insert(items.begin() + static_cast<std::ptrdiff_t>(step.next_item), downlink.bytes());
  replace_items(step.block, parent, items, path, shape);

  // The fast root must be alone on its level.
  if (const Meta meta = read_meta(*this, page); meta.fast_level <= level)
    set_root(edit(kMetaBlock), meta.root, meta.level);
}

void Inserter::commit(std::span<const BlockNumber> blocks) {
  if (blocks.size() > kMaxImagesPerRecord) throw bad_link(kMetaBlock, "the tree is too high");
  std::vector<PageEdit> edits;
  for (const BlockNumber block : blocks) {
    edits.push_back({block, &edited_.at(block), static_cast<std::uint8_t>(edits.size())});
    uncommitted_.erase(block);
  }
  pages_.commit(full_page_images_record(), edits);
}

void Inserter::flush() {
  while (!uncommitted_.empty()) commit(std::array{*uncommitted_.begin()});
}

}  // namespace pgpvac::index::btree
