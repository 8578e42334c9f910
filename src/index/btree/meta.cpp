#include "index/btree/meta.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {
namespace {

constexpr std::uint32_t kMagic = 0x053162;
constexpr std::uint32_t kOldestVersion = 2;
constexpr std::uint32_t kVersionWithCleanupFields = 3;
constexpr std::uint32_t kNewestVersion = 4;
// It bounds recursion. Each level at least doubles the number of splits that a tree has seen.
constexpr std::uint32_t kMaxLevel = 64;

// After Meta come an unused count of heap rows, and whether entries may be deduplicated.
constexpr std::size_t kHeapRowsAt = kPageHeaderSize + 32;
constexpr std::size_t kDeduplicationAt = kPageHeaderSize + 40;
constexpr std::size_t kMetaEnd = kPageHeaderSize + 48;

void lower_fast_root(PageSource& pages, Meta& meta) {
  Page page;
  try {
    while (meta.fast_level > 0) {
      const Node parent = read_node(pages, meta.fast_root, meta.fast_level, page);
      if (parent.item_count() != 1) return;
      const BlockNumber block = parent.downlink(parent.first());
      const Node child = read_node(pages, block, meta.fast_level - 1, page);
      if (child.left() != kNoPage || !child.is_rightmost()) return;
      meta.fast_root = block;
      --meta.fast_level;
    }
  } catch (const Damage&) {
    return;  // a fast root that is too high only costs searches a step
  }
}

std::uint32_t note_on_deleted_pages(const Context& context, PageSource& pages,
                                    std::span<const PageState> states) {
  if (context.version->btree_deleted_pages_hold_full_xid()) {
    return static_cast<std::uint32_t>(std::ranges::count(states, PageState::deleted));
  }
  Xid oldest;
  Page page;
  for (BlockNumber block; block < context.end; ++block) {
    if (states[block.value] != PageState::deleted) continue;
    pages.read(block, page);
    const Xid xid = Node(page.view()).short_deletion_xid();
    oldest = oldest.valid() ? older(oldest, xid) : xid;
  }
  return oldest.value;
}

}  // namespace

Meta read_meta(PageSource& pages, Page& into) {
  pages.read(kMetaBlock, into);
  const auto meta = load<Meta>(into.data() + kPageHeaderSize);
  if (meta.magic != kMagic || meta.version < kOldestVersion || meta.version > kNewestVersion ||
      meta.level > kMaxLevel || meta.fast_level > meta.level || into.view().upper() < kMetaEnd ||
      (load_special<Special>(into.view()).flags & flag::kMeta) == 0) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("this is no btree metapage: magic {:#x}, version {}, root on level {}",
                             meta.magic, meta.version, meta.level),
                 {}, kMetaBlock.value);
  }
  return meta;
}

bool needs_cleanup(const Context& context, const Meta& meta) {
  if (meta.version < kVersionWithCleanupFields) return true;
  if (context.version->btree_deleted_pages_hold_full_xid()) {
    return meta.awaiting_reuse > context.end.value / 20;
  }
  const Xid oldest{meta.awaiting_reuse};
  return oldest.valid() && oldest.precedes(context.horizon);
}

void update_meta(const Context& context, PageStore& pages, std::span<const PageState> states) {
  Page page;
  const Meta before = read_meta(pages, page);
  Meta meta = before;
  lower_fast_root(pages, meta);
  meta.awaiting_reuse = note_on_deleted_pages(context, pages, states);
  if (meta.version < kVersionWithCleanupFields) {
    meta.version = kVersionWithCleanupFields;
    store(page.data() + kHeapRowsAt, -1.0);
    store(page.data() + kDeduplicationAt, false);
    page.set_lower(kMetaEnd);
  } else if (meta.fast_root == before.fast_root && meta.awaiting_reuse == before.awaiting_reuse) {
    return;
  }
  store(page.data() + kPageHeaderSize, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

}  // namespace pgpvac::index::btree
