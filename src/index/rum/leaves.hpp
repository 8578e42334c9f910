// Sweeping and listing the leaves of both kinds of tree.
#pragma once

#include "index/rum/layout.hpp"
#include "index/rum/page.hpp"

namespace pgpvac::index::rum {

Sweep sweep_entry_leaf(const Layout& layout, PageView page, tidset::Reader& dead, Page& edited);

// A leaf between two siblings that would be left empty is not edited, but called removable. Its
// items count as removed all the same; see dead_leaves.hpp.
Sweep sweep_posting_leaf(const Layout& layout, PageView page, tidset::Reader& dead, Page& edited);

// Appends nothing for a page that is not a leaf.
void list_leaf(const Layout& layout, Role role, PageView page, std::vector<Entry>& entries);

}  // namespace pgpvac::index::rum
