// The btree's metapage.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

// The start of BTMetaPageData, nbtree.h.
struct Meta {
  std::uint32_t magic = 0;    // btm_magic
  std::uint32_t version = 0;  // btm_version
  BlockNumber root;           // btm_root
  std::uint32_t level = 0;    // btm_level
  // Searches start at the fast root, which is the lowest page that is alone on its level.
  BlockNumber fast_root;         // btm_fastroot
  std::uint32_t fast_level = 0;  // btm_fastlevel
  // This field exists from version 3 on. It is the number of deleted pages that are not reusable
  // yet (btm_last_cleanup_num_delpages). Before PostgreSQL 14 it is the oldest of their XIDs
  // instead (btm_oldest_btpo_xact).
  std::uint32_t awaiting_reuse = 0;
};

// Reads the metapage into `into`. Throws Damage unless it is that of a btree in version 2, 3 or 4.
Meta read_meta(PageSource& pages, Page& into);

// Whether equal keys are ordered by their heap TIDs, as they are from version 4 on (heapkeyspace).
bool orders_by_heap_tid(const Meta& meta);
// Whether the operator classes promise that equal keys have equal bytes, which allows posting lists
// (btm_allequalimage).
bool has_equal_images(PageView metapage);

// Makes that page the root and the fast root.
void set_root(Page& metapage, BlockNumber root, std::uint32_t level);
// Turns a copy of an old metapage into that of an index that has just been built. The version
// stays.
void reset_meta(Page& metapage, BlockNumber root, std::uint32_t level);

// Whether the server's VACUUM would scan the index although no row is dead
// (_bt_vacuum_needs_cleanup).
bool needs_cleanup(const Context& context, const Meta& meta);

// Brings the fast root and `awaiting_reuse` up to date, and upgrades version 2 to 3 if the major
// knows that one. It writes nothing if nothing changes.
void update_meta(const Context& context, PageStore& pages, std::span<const PageState> states);

}  // namespace pgpvac::index::btree
