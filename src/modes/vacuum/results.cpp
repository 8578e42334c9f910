#include "modes/vacuum/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "modes/vacuum/blockers.hpp"
#include "modes/vacuum/recent_xids.hpp"

namespace pgpvac::vacuum {
namespace {

std::pair<Oid, Oid> key_of(const catalog::Relation& relation) {
  return {relation.locator.database, relation.oid};
}

// The pages that were skipped are taken to be as dense as the table was, or else as dense as those
// that were read. Nothing if neither tells how many rows they hold.
std::optional<float> estimate_rows(const TableJob& job, const HeapCounts& counts) {
  const catalog::Statistics& old = job.relation->statistics;
  const double pages = job.end.value;
  const auto scanned = static_cast<double>(counts.pages_scanned);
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

catalog::Statistics table_statistics(const Run& run, const TableJob& job,
                                     std::optional<float> rows) {
  const TableTally& tally = run.tables[job.number];
  catalog::Statistics statistics{tally.new_end.value, rows.value_or(-1), tally.all_visible,
                                 tally.all_frozen};
  // Where reltuples cannot say "unknown", relpages = 0 does. With pages, no rows would mean empty.
  if (!rows && !run.subject.directory.version().has_unknown_reltuples()) {
    statistics.pages = 0;
    statistics.tuples = 0;
  }
  if (!tally.covered) return statistics;
  heap::Unfrozen oldest = tally.heap.unfrozen;
  oldest.note(job.settings.rules.cutoffs.oldest_xmin);
  oldest.note(run.subject.transactions.oldest_multi());
  statistics.frozen_xid = oldest.xid;
  statistics.min_multi = oldest.multi;
  return statistics;
}

IndexReport index_report(const IndexJob& index, const IndexTally& tally) {
  return {.name = index.relation->name,
          .oid = index.relation->oid.value,
          .method = index.relation->method_name,
          .cleaned = tally.cleaned,
          .pages = index.end.value,
          .pages_written = tally.pages_written,
          .pages_deleted = tally.pages_deleted,
          .entries_removed = tally.removed,
          .entries_remaining = tally.cleaned ? tally.remaining.load() : 0};
}

TableReport table_report(const Run& run, const TableJob& job, const catalog::Statistics& updated) {
  const TableTally& tally = run.tables[job.number];
  const catalog::Statistics& old = job.relation->statistics;
  const Xid next_xid = run.subject.transactions.next_xid().xid();
  const MultiXactId next_multi = run.subject.transactions.next_multi();
  TableReport report{.database = job.database->name,
                     .schema = job.relation->schema,
                     .name = job.relation->name,
                     .oid = job.relation->oid.value,
                     .finished = tally.finished && !tally.cut_off,
                     .aggressive = job.settings.aggressive,
                     .failsafe = tally.failsafe,
                     .pages = job.end.value,
                     .pages_scanned = tally.heap.pages_scanned,
                     .pages_eager_scanned = tally.heap.pages_eager_scanned,
                     .pages_written = tally.heap.pages_written,
                     .map_pages_written = tally.map_pages_written,
                     .pages_truncated = tally.finished ? job.end - tally.new_end : 0,
                     .pages_all_visible = tally.all_visible,
                     .pages_all_frozen = tally.all_frozen,
                     .tuples_removed = tally.heap.removed,
                     .tuples_frozen = tally.heap.frozen,
                     .tuples_live = tally.heap.live,
                     .tuples_not_removable = tally.heap.not_removable,
                     .dead_pointers_kept = tally.heap.dead_pointers_kept,
                     .bytes_freed = tally.heap.bytes_freed,
                     .index_passes = tally.index_passes,
                     .tree_bytes = tally.tree_bytes,
                     .xid_age_before = old.frozen_xid.age_at(next_xid),
                     .xid_age_after = newer(old.frozen_xid, updated.frozen_xid).age_at(next_xid),
                     .mxid_age_before = old.min_multi.age_at(next_multi),
                     .mxid_age_after = newer(old.min_multi, updated.min_multi).age_at(next_multi),
                     .seconds = tally.seconds};
  if (run.options.dry_run) {
    std::ranges::copy_if(run.slices[job.number], std::back_inserter(report.slices),
                         [](const Slice& slice) { return slice.pages > 0; });
  }
  for (const IndexJob& index : job.indexes)
    report.indexes.push_back(index_report(index, run.indexes[index.number]));
  return report;
}

// An extension's index is a problem only where it has left work for the server.
void report_foreign_indexes(const Run& run, const TableJob& job) {
  const std::uint64_t kept = run.tables[job.number].heap.dead_pointers_kept;
  if (kept == 0 || job.settings.index_cleanup == IndexCleanup::off) return;
  for (const IndexJob& index : job.indexes) {
    if (!index.foreign) continue;
    run.subject.problems.add(
        job.database->name, index.relation->qualified_name(),
        {ProblemCode::index_method_unsupported,
         fmt::format("its method, {}, is not built in, so {} keeps its dead line pointers",
                     index.relation->method_name, job.relation->qualified_name())});
  }
}

}  // namespace

NewStatistics new_statistics(const Run& run) {
  NewStatistics statistics;
  for (const TableJob& job : run.plan.tables) {
    const TableTally& tally = run.tables[job.number];
    if (!tally.finished || tally.cut_off) continue;
    const std::optional<float> rows = estimate_rows(job, tally.heap);
    statistics[key_of(*job.relation)] = table_statistics(run, job, rows);
    for (const IndexJob& index : job.indexes) {
      const IndexTally& swept = run.indexes[index.number];
      if (!swept.cleaned || swept.damaged) continue;
      const std::optional<float> entries =
          index.method->counts_rows() ? static_cast<float>(swept.remaining) : rows;
      if (entries) statistics[key_of(*index.relation)] = {index.end.value, *entries};
    }
  }
  keep_recent_xids(run.plan, run.subject.transactions.next_xid().xid(), statistics);
  return statistics;
}

void report_results(const Run& run, const NewStatistics& statistics, Report& report) {
  report.tables.reserve(run.plan.tables.size());
  for (const TableJob& job : run.plan.tables) {
    const auto updated = statistics.find(key_of(*job.relation));
    report.tables.push_back(table_report(
        run, job, updated != statistics.end() ? updated->second : catalog::Statistics{}));
    report_foreign_indexes(run, job);
  }
  report.blockers = find_blockers(run);
}

}  // namespace pgpvac::vacuum
