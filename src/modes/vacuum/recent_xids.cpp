#include "modes/vacuum/recent_xids.hpp"

#include <algorithm>
#include <set>

namespace pgpvac::vacuum {
namespace {

// A relfrozenxid never moves back, so a table can keep no more XIDs than its age before the run.
// Of those that can keep the most, one that the run does not advance is best, and then a small one.
catalog::Statistics* choose_keeper(const catalog::Database& database, std::uint32_t recent_xids,
                                   Xid next_xid, NewStatistics& statistics) {
  catalog::Statistics* keeper = nullptr;
  std::tuple<std::uint32_t, bool, std::int64_t> best_merit;
  for (const auto& [oid, table] : database.relations) {
    const Xid old = table.statistics.frozen_xid;
    if (table.shared() || !old.normal()) continue;
    const auto found = statistics.find({database.oid, oid});
    const bool advances = found != statistics.end() && found->second.frozen_xid.valid();
    const std::tuple merit{std::min(old.age_at(next_xid), recent_xids), !advances,
                           advances ? -std::int64_t{found->second.pages} : 0};
    if (merit <= best_merit) continue;
    best_merit = merit;
    keeper = advances ? &found->second : nullptr;
  }
  return keeper;
}

}  // namespace

void keep_recent_xids(const Plan& plan, Xid next_xid, NewStatistics& statistics) {
  std::set<Oid> seen;
  for (const TableJob& job : plan.tables) {
    const std::uint32_t recent_xids = job.settings.recent_xids;
    if (recent_xids == 0 || !seen.insert(job.database->oid).second) continue;
    if (catalog::Statistics* keeper =
            choose_keeper(*job.database, recent_xids, next_xid, statistics))
      keeper->frozen_xid = older(keeper->frozen_xid, next_xid.minus(recent_xids));
  }
}

}  // namespace pgpvac::vacuum
