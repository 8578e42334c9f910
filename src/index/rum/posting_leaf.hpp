// The leaves of posting trees. After its right bound, a leaf has one list of items, and before its
// special area 32 *signposts*, from which a search may start to decode (RumDataLeafItemIndex).
#pragma once

#include "index/rum/page.hpp"
#include "index/rum/page_items.hpp"

namespace pgpvac::index::rum {

inline constexpr std::size_t kLeafRoom = 7368;  // RumDataPageSize

// Adds the leaf's items to `items`, which is empty. Throws Damage unless they agree with the leaf's
// count, its size and its signposts.
void decode_posting_leaf(PageView page, const ItemFormat& format, PageItems& items);

// The same for a caller that does not know the leaf's column, which the page does not name. It
// tries the format of each column, and returns the one that fits. If several fit and give different
// items, it throws Damage rather than choose.
ItemFormat decode_posting_leaf(PageView page, const Layout& layout, PageItems& items);

inline MutableBytes leaf_room(Page& leaf) {
  return {leaf.data() + kPostingDataStart, kLeafRoom};
}

// Brings the rest of a leaf in step with the list that was written to leaf_room(), as
// updateItemIndexes() in rumdatapage.c does. Returns the last item.
ListItem seal_leaf(Page& leaf, const ItemFormat& format, const ListEnd& list);

}  // namespace pgpvac::index::rum
