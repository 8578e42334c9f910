// Sweeping, rewriting and listing the simplest kind of page: each item holds one heap TID, and
// nothing refers to an item by its offset, so the survivors may move up. Hash buckets, GiST leaves,
// GIN's pending list and an SP-GiST root that is a leaf all have such pages.
#pragma once

#include "index/access_method.hpp"
#include "index/tid_batch.hpp"

namespace pgpvac::index {

// `tid_at(offset)` returns the heap TID of an item. If one is dead, the result asks for the edited
// page to be logged as a full-page image.
template <typename TidAt>
Sweep sweep_items(PageView page, tidset::Reader& dead, Page& edited, TidAt tid_at) {
  TidBatch batch;
  const OffsetNumber last = checked_last_offset(page);
  for (OffsetNumber offset = 1; offset <= last; ++offset) batch.add(tid_at(offset));
  const std::uint32_t removed = batch.look_up(dead);
  if (removed == 0) return {.remaining = last};
  PageBuilder builder(page, edited);
  batch.copy_live_items(page, 1, builder);
  builder.finish();
  return {.removed = removed, .remaining = last - removed, .record = full_page_images_record()};
}

// Fills `into` with the items whose rows stay, each with its row's new TID. `item_at(offset)`
// returns a checked tuple, whose bytes() have the heap TID at `tid_position`. No item keeps an
// LP_DEAD mark: it is only a hint, and the entries that it is meant for are gone.
template <typename ItemAt>
void translate_items(PageView page, std::size_t tid_position, TidTranslator& tids, Page& into,
                     ItemAt item_at) {
  const OffsetNumber last = checked_last_offset(page);
  std::array<Tid, kMaxIndexItems> old_tids;
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    old_tids[offset - 1] = load_tid(item_at(offset).bytes().data() + tid_position);
  }
  std::array<Tid, kMaxIndexItems> found;
  tids.translate({old_tids.data(), last}, found.data());

  PageBuilder builder(page, into);
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    if (TidTranslator::is_gone(found[offset - 1])) continue;
    const LinePointer pointer = page.line_pointer(offset);
    std::byte* const item = builder.allocate(pointer.length());
    std::memcpy(item, page.data() + pointer.position(), pointer.length());
    store_tid(item + tid_position, found[offset - 1]);
  }
  builder.finish();
}

// For pages whose items are index tuples, with the heap TID in the header.
Sweep sweep_index_tuples(PageView page, tidset::Reader& dead, Page& edited);
void translate_index_tuples(PageView page, TidTranslator& tids, Page& into);
void list_index_tuples(PageView page, std::vector<Entry>& entries);

}  // namespace pgpvac::index
