// Freezing one tuple's header.
#pragma once

#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// The hinted header, without every XID and multixact that nobody needs any more.
TupleHeader freeze(const mvcc::Verdict& verdict, Xid oldest_xmin);

// What `header`, the verdict's own or its frozen form, keeps the table's horizons from passing.
Unfrozen unfrozen_in(const TupleHeader& header, const mvcc::Verdict& verdict);

}  // namespace pgpvac::heap
