// Freezing one tuple's header.
#pragma once

#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// Returns the verdict's hinted header with every XID and multixact frozen or cleared that no
// transaction needs any more. The server's counterpart is heap_prepare_freeze_tuple, heapam.c.
TupleHeader freeze(const mvcc::Verdict& verdict, Xid oldest_xmin);

// The oldest XID and multixact in `header`, which relfrozenxid and relminmxid must not advance
// past. `header` is the one that the verdict is about, either as it is or as freeze() returns it.
Unfrozen unfrozen_in(const TupleHeader& header, const mvcc::Verdict& verdict);

}  // namespace pgpvac::heap
