#include "modes/vacuum/table_reports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "catalog/encoding.hpp"

namespace pgpvac::vacuum {
namespace {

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

TableReport table_report(const cluster::Cluster& cluster, const TableJob& job,
                         const Tallies& tallies, const catalog::Statistics& updated) {
  const TableTally& tally = tallies.of(job);
  const catalog::Statistics& old = job.relation->statistics;
  const Xid next_xid = cluster.transactions.next_xid().xid();
  const MultiXactId next_multi = cluster.transactions.next_multi();
  TableReport report{.database = job.database->name,
                     .schema = job.relation->schema,
                     .name = job.relation->name,
                     .oid = job.relation->oid.value,
                     .finished = tally.is_done() && !tally.cut_off,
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
  for (const IndexJob& index : job.indexes)
    report.indexes.push_back(index_report(index, tallies.of(index)));
  return report;
}

}  // namespace

std::vector<TableReport> table_reports(const cluster::Cluster& cluster, const Plan& plan,
                                       const Tallies& tallies, const NewStatistics& statistics,
                                       bool dry_run) {
  std::vector<TableReport> reports;
  reports.reserve(plan.tables.size());
  for (const TableJob& job : plan.tables) {
    const auto updated = statistics.find(key_of(*job.relation));
    reports.push_back(
        table_report(cluster, job, tallies,
                     updated != statistics.end() ? updated->second : catalog::Statistics{}));
    TableReport& report = reports.back();
    (dry_run ? report.bytes_reclaimable : report.bytes_returned) =
        report.pages_truncated * kPageSize;
    if (!dry_run) continue;
    std::ranges::copy_if(tallies.slices_of(job), std::back_inserter(report.slices),
                         [](const Slice& slice) { return slice.pages > 0; });
  }
  return reports;
}

void report_foreign_indexes(const Plan& plan, const Tallies& tallies,
                            workers::ProblemLog& problems) {
  for (const TableJob& job : plan.tables) {
    const std::uint64_t kept = tallies.of(job).heap.dead_pointers_kept;
    if (kept == 0 || job.settings.index_cleanup == IndexCleanup::off) continue;
    for (const IndexJob& index : job.indexes) {
      if (!index.foreign) continue;
      const std::string reason =
          index.obstacle.empty()
              ? fmt::format("its method, {}, is not built in", index.relation->method_name)
              : index.obstacle;
      const catalog::Encoding encoding(job.database->encoding);
      problems.add(
          job.database->name, index.relation->qualified_name(),
          {ProblemCode::index_method_unsupported,
           fmt::format("{}, so {} keeps its dead line pointers", reason,
                       job.relation->qualified_name())},
          false, 1,
          fmt::format("To free them, start the server, and in database {} run: VACUUM {}.{};",
                      sql_identifier(job.database->name),
                      encoding.sql_identifier(job.relation->schema),
                      encoding.sql_identifier(job.relation->name)));
    }
  }
}

}  // namespace pgpvac::vacuum
