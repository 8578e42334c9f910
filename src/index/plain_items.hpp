// For pages with one heap TID in each item, whose items may change their offsets.
#pragma once

#include "index/access_method.hpp"
#include "index/tid_batch.hpp"

namespace pgpvac::index {

// `tid_at` gives the heap TID at an offset. An edit is to be logged as a plain image.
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

// These two are for items that are index tuples.
Sweep sweep_index_tuples(PageView page, tidset::Reader& dead, Page& edited);
void list_index_tuples(PageView page, std::vector<Entry>& entries);

}  // namespace pgpvac::index
