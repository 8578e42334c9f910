// Keeping the commit status and the commit timestamps of the newest transactions.
//
// A server answers pg_xact_status() and pg_xact_commit_timestamp() only from the least datfrozenxid
// on. A run freezes all that it can on each page that it writes, and it covers template0 too, so
// that would otherwise be the next XID.
//
// It would not do to hold back datfrozenxid alone, as the server's next VACUUM of any table sets it
// to the least relfrozenxid again. So one table in each database keeps an older relfrozenxid than
// it could have. That is the smallest one that is old enough, which is usually an empty catalog.
#pragma once

#include "modes/vacuum/catalog_update.hpp"
#include "modes/vacuum/plan.hpp"

namespace pgpvac::vacuum {

// Sets back at most one new relfrozenxid in each database, to the age TableSettings::recent_xids.
void keep_recent_xids(const Plan& plan, Xid next_xid, NewStatistics& statistics);

}  // namespace pgpvac::vacuum
