// The steps that follow GiST's downlinks.
#pragma once

#include "index/gist/page.hpp"

namespace pgpvac::index::gist {

// Unlinks the removable leaves, but leaves each parent one child. It changes nothing unless the
// inner pages form a tree. Returns how many it unlinked.
std::uint32_t unlink_empty_leaves(const Context& context, PageStore& pages,
                                  std::span<PageState> states);

void verify_links(const Context& context, PageSource& pages, const DamageSink& report);

}  // namespace pgpvac::index::gist
