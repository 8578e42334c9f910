// The leaves of the entry tree and of posting trees. A posting list that loses TIDs keeps its form,
// compressed or plain, so that it cannot outgrow its place.
#pragma once

#include "index/gin/page.hpp"
#include "index/gin/posting_list.hpp"

namespace pgpvac::index::gin {

// Adds the lists of a posting tree's leaf. A compressed leaf holds a series of short lists, called
// segments. An uncompressed one holds a single array.
void decode_posting_leaf(PageView page, PageLists& lists);

// In both functions, `role` must be entry_leaf or posting_leaf.
Sweep sweep_leaf(Role role, PageView page, tidset::Reader& dead, Page& edited);
void list_leaf(Role role, PageView page, std::vector<Entry>& entries);

// The roots of the posting trees that an entry leaf points to.
std::vector<BlockNumber> posting_roots(PageView page);

}  // namespace pgpvac::index::gin
