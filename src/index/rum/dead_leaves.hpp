// Unlinking the leaves of posting trees that have no live item, as rumDeletePage() does.
//
// RUM's scans expect that only the first and the last leaf of a tree can be empty. If they start on
// two empty leaves, or meet one on their way backwards, they read an item that is not there. So a
// leaf is not emptied first and unlinked later, which a stop or a crash could separate. It keeps
// its dead items until the record that unlinks it.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::rum {

// As Vacuumer::remove_dead_pages().
std::uint32_t remove_dead_leaves(const Context& context, PageStore& pages, tidset::Reader& dead,
                                 std::span<PageState> states);

}  // namespace pgpvac::index::rum
