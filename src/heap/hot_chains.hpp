// Pruning chains of row versions that share one index entry, which points at the chain's root.
#pragma once

#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// Takes a plan that treats each tuple as if it stood alone, and corrects its sets: a chain's dead
// start goes and its root leads to the rest, and only a root can become a dead pointer.
void prune_hot_chains(PageView page, PagePlan& plan);

}  // namespace pgpvac::heap
