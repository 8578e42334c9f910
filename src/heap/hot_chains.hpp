// Pruning HOT chains. A chain is a row's versions on one page that share an index entry. The entry
// points at the chain's first line pointer, its root; the later versions are heap-only tuples.
#pragma once

#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// Corrects a plan that has so far treated each tuple on its own. The dead versions at the start of
// a chain are removed, and the root redirects to the first version that stays. Only a root can
// become a dead pointer, since no index entry leads to a heap-only tuple. The server's counterpart
// is heap_prune_chain, pruneheap.c.
void prune_hot_chains(PageView page, PagePlan& plan);

}  // namespace pgpvac::heap
