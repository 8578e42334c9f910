#include "modes/vacuum/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "modes/vacuum/recent_xids.hpp"

namespace pgpvac::vacuum {
namespace {

// The pages that were skipped or are damaged are taken to be as dense as the table was, or else as
// dense as those that were read. Nothing if neither tells how many rows they hold.
std::optional<float> estimate_rows(const TableJob& job, const TableTally& tally) {
  const HeapCounts& counts = tally.heap;
  const catalog::Statistics& old = job.relation->statistics;
  const double pages = job.end.value;
  const double scanned = static_cast<double>(counts.pages_scanned) - tally.pages_left;
  const auto live = static_cast<double>(counts.live);
  if (scanned >= pages) return static_cast<float>(live);
  // The same few pages, seen run after run, would drag the estimate away.
  if (old.pages == job.end.value && scanned < pages * 0.02)
    return old.tuples >= 0 ? std::optional(old.tuples) : std::nullopt;
  const bool was_measured = old.tuples >= 0 && old.pages > 0;
  if (!was_measured && counts.live == 0) return std::nullopt;
  const double density = was_measured ? double{old.tuples} / old.pages : live / scanned;
  return static_cast<float>(std::round(live + density * (pages - scanned)));
}

catalog::Statistics table_statistics(const cluster::Cluster& cluster, const TableJob& job,
                                     const TableTally& tally, std::optional<float> rows) {
  catalog::Statistics statistics{tally.new_end.value, rows.value_or(-1), tally.all_visible,
                                 tally.all_frozen};
  // Before PostgreSQL 14, reltuples cannot say "unknown". The planner would take zero rows in many
  // pages for an empty table, so relpages = 0 has to say it.
  if (!rows && !cluster.version().has_unknown_reltuples()) {
    statistics.pages = 0;
    statistics.tuples = 0;
  }
  if (!tally.covered) return statistics;
  heap::Unfrozen oldest = tally.heap.unfrozen;
  oldest.note(job.oldest_xmin());
  oldest.note(cluster.transactions.oldest_multi());
  statistics.frozen_xid = oldest.xid;
  statistics.min_multi = oldest.multi;
  return statistics;
}

// VACUUM does not count the dead line pointers that it chooses or is told to keep, so that
// autovacuum does not come straight back. Those that only this program had to keep are counted,
// because the server can free them.
bool keeps_more_than_server(const TableJob& job, const Tallies& tallies) {
  if (job.settings.index_cleanup == IndexCleanup::off || tallies.of(job).failsafe) return false;
  return std::ranges::any_of(job.indexes, [&](const IndexJob& index) {
    const IndexTally& tally = tallies.of(index);
    return index.method == nullptr || tally.damaged ||
           (index.method->traits.needs_restructuring && tally.removed > 0);
  });
}

}  // namespace

NewStatistics new_statistics(const cluster::Cluster& cluster, const Plan& plan,
                             const Tallies& tallies) {
  NewStatistics statistics;
  for (const TableJob& job : plan.tables) {
    const TableTally& tally = tallies.of(job);
    if (!tally.finished || tally.cut_off) continue;
    const std::optional<float> rows = estimate_rows(job, tally);
    statistics[key_of(*job.relation)] = table_statistics(cluster, job, tally, rows);
    for (const IndexJob& index : job.indexes) {
      const IndexTally& swept = tallies.of(index);
      if (!swept.cleaned || swept.damaged) continue;
      const std::optional<float> entries =
          index.method->traits.counts_rows ? static_cast<float>(swept.remaining) : rows;
      if (entries) statistics[key_of(*index.relation)] = {index.end.value, *entries};
    }
  }
  keep_recent_xids(plan, cluster.transactions.next_xid().xid(), statistics);
  return statistics;
}

RowsByTable count_rows(const Plan& plan, const Tallies& tallies) {
  constexpr float kMostRows = 1e15F;  // pg_class may hold any number
  RowsByTable tables;
  for (const TableJob& job : plan.tables) {
    const TableTally& tally = tallies.of(job);
    // The server's VACUUM fails at a damaged page, and so comes back and reports it again.
    if (!tally.finished || tally.cut_off || tally.pages_left > 0) continue;
    RowCounts& rows = tables[key_of(*job.relation)];
    if (tally.heap.pages_scanned >= job.end.value) {
      rows.live = tally.heap.live;  // a float would round it
    } else if (const auto estimate = estimate_rows(job, tally); estimate && *estimate < kMostRows) {
      rows.live = static_cast<std::uint64_t>(*estimate);
    }
    rows.dead = tally.heap.not_removable +
                (keeps_more_than_server(job, tallies) ? tally.heap.dead_pointers_kept : 0);
  }
  return tables;
}

}  // namespace pgpvac::vacuum
