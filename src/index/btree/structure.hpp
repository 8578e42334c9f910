// Checks that a btree's levels, sibling links, downlinks and separating keys agree.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

void verify_tree(const Context& context, PageSource& pages, const DamageSink& report);

}  // namespace pgpvac::index::btree
