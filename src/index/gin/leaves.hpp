// The leaves of the entry tree and of posting trees. A list keeps the form that it has.
#pragma once

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

// `role` is entry_leaf or posting_leaf.
Sweep sweep_leaf(Role role, PageView page, tidset::Reader& dead, Page& edited);
void list_leaf(Role role, PageView page, std::vector<Entry>& entries);

// The roots of the posting trees that an entry leaf points to.
std::vector<BlockNumber> posting_roots(PageView page);

}  // namespace pgpvac::index::gin
