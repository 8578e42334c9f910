// The steps that follow GiST's downlinks.
#pragma once

#include "index/gist/page.hpp"

namespace pgpvac::index::gist {

// Unlinks the leaves whose state is `removable`, but lets each parent keep one child. It changes
// nothing unless the inner pages form a tree. Returns how many leaves it unlinked.
std::uint32_t unlink_empty_leaves(const Context& context, PageStore& pages,
                                  std::span<PageState> states);

// Reports the links that lead past the end, to a wrong level, or to a page that has a link already.
void verify_links(const Context& context, PageSource& pages, const DamageSink& report);

}  // namespace pgpvac::index::gist
