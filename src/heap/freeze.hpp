// Freezing one tuple's stamp.
#pragma once

#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// The hinted stamp, without every XID and multixact that nobody needs any more.
TupleStamp freeze(const mvcc::Verdict& verdict, Xid oldest_xmin);

// What `stamp`, the verdict's own or its frozen form, keeps the table's horizons from passing.
Unfrozen unfrozen_in(const TupleStamp& stamp, const mvcc::Verdict& verdict);

}  // namespace pgpvac::heap
