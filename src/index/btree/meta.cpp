#include "index/btree/meta.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {
namespace {

constexpr std::uint32_t kMagic = 0x053162;              // BTREE_MAGIC, nbtree.h
constexpr std::uint32_t kOldestVersion = 2;             // BTREE_MIN_VERSION
constexpr std::uint32_t kVersionWithCleanupFields = 3;  // BTREE_NOVAC_VERSION
constexpr std::uint32_t kNewestVersion = 4;             // BTREE_VERSION
// This limit bounds the recursion of the walks down the tree. No real tree is as high, because each
// further level takes at least twice as many page splits as the one before.
constexpr std::uint32_t kMaxLevel = 64;

// The fields of BTMetaPageData that follow those in Meta. Only an upgrade from version 2 sets them.
constexpr std::size_t kHeapTuplesAt = kPageHeaderSize + 32;     // btm_last_cleanup_num_heap_tuples
constexpr std::size_t kAllEqualImageAt = kPageHeaderSize + 40;  // btm_allequalimage
constexpr std::size_t kMetaEnd = kPageHeaderSize + 48;          // after sizeof(BTMetaPageData)
constexpr double kUnknownHeapTuples = -1;

// The server scans an index for its deleted pages alone if they exceed a twentieth of it.
constexpr std::uint32_t kCleanupDivisor = 20;

// Moves the fast root down for as long as it has one child, and that child is alone on its level.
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

// The value for Meta::awaiting_reuse.
std::uint32_t cleanup_info(const Context& context, PageSource& pages,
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

bool orders_by_heap_tid(const Meta& meta) {
  return meta.version == kNewestVersion;
}

bool has_equal_images(PageView metapage) {
  return orders_by_heap_tid(load<Meta>(metapage.data() + kPageHeaderSize)) &&
         metapage.data()[kAllEqualImageAt] != std::byte{0};
}

void set_root(Page& metapage, BlockNumber root, std::uint32_t level) {
  auto meta = load<Meta>(metapage.data() + kPageHeaderSize);
  meta.root = meta.fast_root = root;
  meta.level = meta.fast_level = level;
  store(metapage.data() + kPageHeaderSize, meta);
}

void reset_meta(Page& metapage, BlockNumber root, std::uint32_t level) {
  set_root(metapage, root, level);
  store(metapage.data() + kPageHeaderSize + offsetof(Meta, awaiting_reuse), std::uint32_t{0});
  if (load<Meta>(metapage.data() + kPageHeaderSize).version >= kVersionWithCleanupFields)
    store(metapage.data() + kHeapTuplesAt, kUnknownHeapTuples);
  metapage.set_lower(kMetaEnd);
  metapage.set_lsn({});
}

bool needs_cleanup(const Context& context, const Meta& meta) {
  if (meta.version < kVersionWithCleanupFields) return true;
  if (context.version->btree_deleted_pages_hold_full_xid()) {
    return meta.awaiting_reuse > context.end.value / kCleanupDivisor;
  }
  const Xid oldest{meta.awaiting_reuse};
  return oldest.valid() && oldest.precedes(context.horizon);
}

void update_meta(const Context& context, PageStore& pages, std::span<const PageState> states) {
  Page page;
  const Meta before = read_meta(pages, page);
  Meta meta = before;
  lower_fast_root(pages, meta);
  const bool knows_cleanup = context.version->newest_btree_version() >= kVersionWithCleanupFields;
  if (knows_cleanup) meta.awaiting_reuse = cleanup_info(context, pages, states);
  if (knows_cleanup && meta.version < kVersionWithCleanupFields) {
    meta.version = kVersionWithCleanupFields;
    store(page.data() + kHeapTuplesAt, kUnknownHeapTuples);
    store(page.data() + kAllEqualImageAt, false);
    page.set_lower(kMetaEnd);
  } else if (meta.fast_root == before.fast_root && meta.awaiting_reuse == before.awaiting_reuse) {
    return;
  }
  store(page.data() + kPageHeaderSize, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

}  // namespace pgpvac::index::btree
