#include "index/gin/new_pending_list.hpp"

#include "index/page_builder.hpp"

namespace pgpvac::index::gin {

void PendingListBuilder::add_row(Bytes tuples, std::size_t tuple_count, Tid row) {
  const PageView page = list_.page.view();
  const bool can_share_page = list_.pages > 0 &&
                              load_special<Special>(page).has(flag::kListFullRow) &&
                              row != list_.last_row &&
                              tuples.size() + tuple_count * sizeof(LinePointer) <= free_bytes(page);
  if (!can_share_page) turn_page();
  add_tuples(tuples);
  auto special = load_special<Special>(page);
  special.flags |= flag::kListFullRow;
  ++special.count;
  store_special(list_.page, special);
  ++list_.rows;
  list_.last_row = row;
}

// The server filled the old page with this row, so there is nothing to gain by splitting it anew.
void PendingListBuilder::add_unfinished_row(Bytes tuples) {
  turn_page();
  add_tuples(tuples);
}

Meta PendingListBuilder::finish() {
  if (list_.pages == 0) return {};
  output_.add(list_.tail, list_.page, kNoBlock);
  return {.pending_head = list_.head,
          .pending_tail = list_.tail,
          .tail_free_bytes = static_cast<std::uint32_t>(free_bytes(list_.page.view())),
          .pending_pages = list_.pages,
          .pending_rows = list_.rows};
}

void PendingListBuilder::turn_page() {
  const BlockNumber next = output_.take_block();
  if (list_.pages == 0) {
    list_.head = next;
  } else {
    output_.add(list_.tail, list_.page, next);
  }
  list_.tail = next;
  ++list_.pages;
  start_page(list_.page, flag::kList);
}

void PendingListBuilder::add_tuples(Bytes tuples) {
  while (!tuples.empty()) {
    const std::size_t size =
        load<std::uint16_t>(&tuples[IndexTuple::kInfoAt]) & IndexTuple::kSizeMask;
    if (!try_add_tuple(list_.page, tuples.first(size))) throw_overlapping_tuples();
    tuples = tuples.subspan(align_up(size, kMaxAlign));
  }
}

}  // namespace pgpvac::index::gin
