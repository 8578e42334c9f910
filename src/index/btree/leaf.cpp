#include "index/btree/leaf.hpp"

#include "index/btree/entry.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::btree {
namespace {

// Adds a copy of a posting list tuple that holds only `tids`. If that is a single TID, the copy is
// a plain entry, because a posting list must have at least two.
void add_shortened(const IndexTuple& tuple, std::size_t key_size, Bytes tids, LineState state,
                   PageBuilder& builder) {
  const std::size_t count = tids.size() / kTidSize;
  const std::size_t size = count == 1 ? key_size : align_up(key_size + tids.size(), kMaxAlign);
  std::byte* to = builder.allocate(size, state);
  store(to + size - kMaxAlign, std::uint64_t{0});
  std::memcpy(to, tuple.bytes().data(), key_size);
  std::size_t info = (tuple.info() & ~IndexTuple::kSizeMask) | size;
  if (count == 1) {
    std::memcpy(to, tids.data(), kTidSize);
    info &= ~std::size_t{IndexTuple::kAmReservedBit};
  } else {
    std::memcpy(to + key_size, tids.data(), tids.size());
    store(to + sizeof(BlockNumber), static_cast<OffsetNumber>(kIsPostingList | count));
  }
  store(to + IndexTuple::kInfoAt, static_cast<std::uint16_t>(info));
}

void copy_live_entries(const Node& leaf, const TidBatch& batch, PageBuilder& builder) {
  std::array<std::byte, kPageSize> live;
  std::size_t index = 0;
  for (OffsetNumber offset = leaf.first(); offset <= leaf.last(); ++offset) {
    // collect_heap_tids() has verified every item.
    const LinePointer pointer = leaf.page().line_pointer(offset);
    const auto info =
        load<std::uint16_t>(leaf.page().data() + pointer.position() + IndexTuple::kInfoAt);
    if ((info & IndexTuple::kAmReservedBit) == 0) {
      if (!batch.is_dead(index++)) builder.keep(leaf.page(), pointer);
      continue;
    }
    const IndexTuple tuple(leaf.page(), offset);
    const HeapTids tids = heap_tids(tuple, offset);
    std::size_t count = 0;
    const std::byte* from = tuple.bytes().data() + tids.position;
    for (std::size_t i = 0; i < tids.count; ++i, from += kTidSize) {
      // Copying eight bytes is faster than copying six. The two extra bytes are inside the page,
      // because at least the special area follows the tuple.
      store(&live[count * kTidSize], load<std::uint64_t>(from));
      count += batch.is_dead(index++) ? 0 : 1;
    }
    if (count == tids.count) {
      builder.keep(leaf.page(), pointer);
    } else if (count != 0) {
      add_shortened(tuple, tids.position, Bytes(live).first(count * kTidSize), pointer.state(),
                    builder);
    }
  }
}

void rebuild(const Node& leaf, const TidBatch& batch, Page& edited) {
  const PageView page = leaf.page();
  PageBuilder builder(page, edited);
  if (!leaf.is_rightmost()) builder.add(IndexTuple(page, kHighKey).bytes());
  // With as many TIDs as items, the leaf has no posting list.
  if (batch.size() == leaf.item_count()) {
    batch.copy_live_items(page, leaf.first(), builder);
  } else {
    copy_live_entries(leaf, batch, builder);
  }
  builder.finish();

  Special special = leaf.special();
  special.flags &= ~flag::kHasGarbage;
  special.cycle_id = 0;
  store_special(edited, special);
}

}  // namespace

Sweep sweep_leaf(const Node& leaf, tidset::Reader& dead, Page& edited) {
  TidBatch batch;
  collect_heap_tids(leaf, batch);
  Sweep sweep;
  sweep.removed = batch.look_up(dead);
  sweep.remaining = batch.size() - sweep.removed;
  if (sweep.remaining == 0 && leaf.may_be_deleted()) sweep.state = PageState::removable;
  if (sweep.removed != 0) {
    rebuild(leaf, batch, edited);
    // Index-only scans on a standby rely on replay to wait for their pins.
    sweep.record = cleanup_locked_image_record();
  }
  return sweep;
}

void list_leaf_entries(const Node& leaf, std::vector<Entry>& entries) {
  for_each_item(leaf, [&](OffsetNumber offset, const std::byte* tids, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      entries.push_back({load_tid(tids + i * kTidSize), offset});
    }
  });
}

}  // namespace pgpvac::index::btree
