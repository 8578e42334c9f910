#include "index/gin/pending_list.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "index/plain_items.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::gin {
namespace {

// The number of rows that have tuples on this page, including a row that is only partly on it.
std::uint16_t rows_on(PageView page) {
  std::uint16_t rows = 0;
  Tid previous;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const Tid tid = IndexTuple(page, offset).tid();
    if (offset == 1 || tid != previous) ++rows;
    previous = tid;
  }
  return rows;
}

// A scan locks the next pending page before it releases the current one, so it can never be on its
// way to a page that was unlinked. Such a page therefore needs no deletion XID, and is reusable at
// once.
void make_free(Page& page) {
  page.initialise(sizeof(Special));
  store_special(page, Special{.flags = flag::kDeleted});
}

// Edits the list from head to tail. Each record takes the dead rows out of one page, and leaves a
// sound list whose counts in the metapage are exact.
class ListEditor {
 public:
  ListEditor(const Context& context, PageStore& pages)
      : pages_(pages),
        meta_(read_meta(pages, meta_page_)),
        blocks_(read_pending_list(context, pages, meta_)) {}

  Totals sweep(tidset::Reader& dead) {
    Totals totals;
    for (const BlockNumber block : blocks_) {
      Page page;
      Page edited;
      pages_.read(block, page);
      const Sweep sweep = sweep_index_tuples(page.view(), dead, edited);
      totals.removed += sweep.removed;
      totals.remaining += sweep.remaining;
      if (sweep.remaining == 0) {
        unlink(block, page);
        continue;
      }
      kept_block_ = block;
      kept_ = sweep.record ? edited : page;
      if (sweep.record) commit_shortened_page();
    }
    return totals;
  }

 private:
  // A page that loses some tuples and keeps others holds several rows. All of them end on it,
  // because a row only continues from a page that it has to itself. So the page's count can be
  // taken anew.
  void commit_shortened_page() {
    auto special = load_special<Special>(kept_.view());
    const std::uint16_t rows = std::min(special.count, rows_on(kept_.view()));
    meta_.pending_rows -= special.count - rows;
    special.count = rows;
    store_special(kept_, special);
    if (special.right == kNoBlock) make_kept_page_the_tail();
    commit({{kept_block_, &kept_, 1}});
  }

  // Takes a page without live rows off the list. This cannot cut off the end of a row on the kept
  // page, because that row is alive, and so would still have tuples here.
  void unlink(BlockNumber block, Page& page) {
    const auto special = load_special<Special>(page.view());
    meta_.pending_pages -= 1;
    meta_.pending_rows -= special.count;
    if (special.right == kNoBlock) make_kept_page_the_tail();
    make_free(page);
    if (kept_block_ == kNoBlock) {
      meta_.pending_head = special.right;
      commit({{block, &page, 1}});
      return;
    }
    auto kept_special = load_special<Special>(kept_.view());
    kept_special.right = special.right;
    store_special(kept_, kept_special);
    commit({{kept_block_, &kept_, 1}, {block, &page, 2}});
  }

  void make_kept_page_the_tail() {
    meta_.pending_tail = kept_block_;
    meta_.tail_free_bytes =
        kept_block_ == kNoBlock ? 0 : kept_.view().upper() - kept_.view().lower();
  }

  // The images are in the order in which a scan meets the pages, beginning with the metapage. So
  // replay on a standby cannot overtake a scan, and take away the end of the row that it is
  // reading.
  void commit(std::vector<PageEdit> edits) {
    store_meta(meta_page_, meta_);
    edits.insert(edits.begin(), {kMetaBlock, &meta_page_, 0});
    pages_.commit(full_page_images_record(), edits);
  }

  Page meta_page_;
  Page kept_;  // the last page so far that stays on the list
  PageStore& pages_;
  Meta meta_;
  std::vector<BlockNumber> blocks_;
  BlockNumber kept_block_ = kNoBlock;
};

}  // namespace

std::optional<Tid> verify_pending_rows(BlockNumber block, PageView page,
                                       std::optional<Tid> open_row) {
  try {
    const Tid first = IndexTuple(page, 1).tid();
    if (open_row && first != *open_row) {
      throw bad_link(block, "the pending page does not go on with the row of the page before it");
    }
    const auto special = load_special<Special>(page);
    const std::uint16_t rows = rows_on(page);
    if (special.has(flag::kListFullRow)) return {};
    if (rows > 1 || special.right == kNoBlock) {
      throw bad_link(block, "a row ends on a pending page that says none does");
    }
    return first;
  } catch (const Damage& damage) {
    throw damage.in_block(block.value);
  }
}

std::vector<BlockNumber> read_pending_list(const Context& context, PageSource& pages,
                                           const Meta& meta) {
  std::vector<BlockNumber> blocks;
  std::uint64_t rows = 0;
  VisitedPages visited(context.end);
  std::optional<Tid> open_row;
  BlockNumber from = kMetaBlock;
  for (BlockNumber block = meta.pending_head; block != kNoBlock;) {
    visited.enter(from, block);
    Page page;
    if (read_page(pages, block, page) != Role::pending) {
      throw bad_link(from, fmt::format("the pending list leads to block {}, which is no part of it",
                                       block.value));
    }
    open_row = verify_pending_rows(block, page.view(), open_row);
    const auto special = load_special<Special>(page.view());
    blocks.push_back(block);
    rows += special.count;
    from = block;
    block = special.right;
  }
  if (meta.pending_tail != (blocks.empty() ? kNoBlock : from)) {
    throw bad_link(from, fmt::format("the pending list ends here, but its tail is block {}",
                                     meta.pending_tail.value));
  }
  if (blocks.size() != meta.pending_pages || rows != meta.pending_rows) {
    throw bad_link(kMetaBlock,
                   fmt::format("the pending list has {} pages and {} rows, but the "
                               "metapage counts {} and {}",
                               blocks.size(), rows, meta.pending_pages, meta.pending_rows));
  }
  return blocks;
}

Totals sweep_pending_list(const Context& context, PageStore& pages, tidset::Reader& dead) {
  return ListEditor(context, pages).sweep(dead);
}

std::uint32_t free_orphaned_pending_pages(const Context& context, PageStore& pages,
                                          std::span<const BlockNumber> candidates,
                                          std::span<PageState> states) {
  Page page;
  const Meta meta = read_meta(pages, page);
  if (candidates.size() == meta.pending_pages) return 0;
  std::vector<BlockNumber> linked = read_pending_list(context, pages, meta);
  std::ranges::sort(linked);
  make_free(page);
  std::uint32_t freed = 0;
  for (const BlockNumber block : candidates) {
    if (pages.interrupted()) break;
    if (std::ranges::binary_search(linked, block)) continue;
    pages.commit(full_page_images_record(), std::array{PageEdit{block, &page}});
    states[block.value] = PageState::reusable;
    ++freed;
  }
  return freed;
}

}  // namespace pgpvac::index::gin
