#include "index/btree/node.hpp"

#include <fmt/core.h>

namespace pgpvac::index::btree {
namespace {

constexpr std::uint16_t kKnownFlags = flag::kLeaf | flag::kRoot | flag::kDeleted | flag::kMeta |
                                      flag::kHalfDead | flag::kSplitEnd | flag::kHasGarbage |
                                      flag::kIncompleteSplit | flag::kHasFullXid;
// Other access methods keep a page ID in the same two bytes, and all their IDs are higher.
constexpr std::uint16_t kMaxCycleId = 0xFF7F;        // MAX_BT_CYCLE_ID, nbtree.h
constexpr std::size_t kSafeXidAt = kPageHeaderSize;  // BTDeletedPageData.safexid

bool is_consistent(const Node& node) {
  const Special& special = node.special();
  if ((special.flags & ~kKnownFlags) != 0 || node.has(flag::kMeta) ||
      special.cycle_id > kMaxCycleId) {
    return false;
  }
  if (node.has(flag::kDeleted)) {
    // A leaf that has this flag by mistake must not be handed out for reuse, or its entries would
    // be lost. A page that really is deleted has at most a high key and one downlink, or an XID
    // that is as large as two line pointers.
    return node.last() <= 2;
  }
  if (checked_last_offset(node.page()) + 1 < node.first()) return false;
  if (node.has(flag::kHalfDead) && node.item_count() != 0) return false;
  // A split that fails can leave its new page initialised, but without flags or items.
  return node.has(flag::kLeaf) == (node.level() == 0) || (special.flags == 0 && node.last() == 0);
}

}  // namespace

Node::Node(PageView page) : page_(page), special_(load_special<Special>(page)) {
  if (!is_consistent(*this)) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("no btree page has flags {:#x}, level {}, cycle {:#x} and {} items",
                             special_.flags, special_.level, special_.cycle_id, last()));
  }
}

bool Node::is_reusable(const Context& context) const {
  if (!context.version->btree_deleted_pages_hold_full_xid()) {
    return short_deletion_xid().precedes(context.horizon);
  }
  // A page without the flag was deleted before a pg_upgrade, so no scan can still need it.
  return !has(flag::kHasFullXid) ||
         load<FullXid>(page_.data() + kSafeXidAt) < context.next_xid.widen(context.horizon);
}

Node read_node(PageSource& pages, BlockNumber block, std::uint32_t level, Page& into) {
  try {
    pages.read(block, into);
  } catch (const Damage& damage) {
    throw damage.in_block(block.value);
  }
  return linked_node(into.view(), block, level);
}

Node linked_node(PageView page, BlockNumber block, std::uint32_t level) {
  try {
    if (page.is_new()) throw bad_link(block, "a link leads to this page, which is all zero");
    const Node node(page);
    if (node.has(flag::kDeleted)) throw bad_link(block, "a link leads to this deleted page");
    if (node.level() != level || node.has(flag::kLeaf) != (level == 0)) {
      throw bad_link(block, fmt::format("a link to level {} leads to this page of level {}", level,
                                        node.level()));
    }
    return node;
  } catch (const Damage& damage) {
    throw damage.in_block(block.value);
  }
}

void make_half_dead(Page& page, const Context& context, BlockNumber left, BlockNumber right,
                    Bytes pivot) {
  // A bare tuple header: a TID of zeros, and a t_info that marks it as a pivot.
  std::array<std::uint16_t, 4> blank{0, 0, 0, kIndexTupleHeaderSize};
  if (context.version->btree_pivots_count_columns()) blank.back() |= IndexTuple::kAmReservedBit;
  if (pivot.empty()) pivot = bytes_of(blank);
  page.initialise(sizeof(Special));
  store_special(page, Special{left, right, 0, flag::kLeaf | flag::kHalfDead});
  const std::size_t position = page.view().special() - align_up(pivot.size(), kMaxAlign);
  std::memcpy(page.data() + position, pivot.data(), pivot.size());
  page.set_line_pointer(kHighKey, LinePointer::make(LineState::normal, position, pivot.size()));
  page.set_lower(kPageHeaderSize + sizeof(LinePointer));
  page.set_upper(position);
  set_top_parent(page, context, kNoBlock);
}

void set_top_parent(Page& half_dead, const Context& context, BlockNumber top_parent) {
  std::byte* high_key = half_dead.data() + half_dead.view().line_pointer(kHighKey).position();
  Tid link{top_parent, load_tid(high_key).offset};
  if (!context.version->btree_pivots_count_columns())
    link.offset = top_parent == kNoBlock ? 0 : kHighKey;
  store_tid(high_key, link);
}

void make_deleted(Page& page, const Context& context, std::uint32_t level, BlockNumber left,
                  BlockNumber right) {
  page.initialise(sizeof(Special));
  Special special{left, right, level, flag::kDeleted};
  if (level == 0) special.flags |= flag::kLeaf;
  if (context.version->btree_deleted_pages_hold_full_xid()) {
    special.flags |= flag::kHasFullXid;
    store(page.data() + kSafeXidAt, context.next_xid);
    page.set_lower(kSafeXidAt + sizeof(FullXid));
  } else {
    special.level = context.next_xid.xid().value;
  }
  store_special(page, special);
}

}  // namespace pgpvac::index::btree
