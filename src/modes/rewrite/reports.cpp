#include "modes/rewrite/reports.hpp"

#include <fmt/format.h>

namespace pgpvac::rewrite {
namespace {

IndexReport index_report(const TableJob& job, std::size_t part, bool is_done) {
  const catalog::Relation& index = *job.parts[part].relation;
  const Outcome outcome = is_done ? job.outcomes[part] : Outcome{};
  return {.name = index.name,
          .oid = index.oid.value,
          .method = index.method_name,
          .cleaned = is_done,
          .pages = job.parts[part].end.value,
          .pages_written = outcome.pages,
          .entries_removed = outcome.removed,
          .entries_remaining = outcome.live,
          .rewritten = is_done};
}

void add_outcome(TableReport& report, const Part& heap, const Outcome& outcome) {
  report.finished = true;
  report.pages_scanned = report.pages;
  report.tuples_live = outcome.live;
  report.tuples_not_removable = outcome.not_removable;
  if (!heap.is_replaced) return;
  report.rewritten = report.aggressive = true;
  report.pages_written = outcome.pages;
  report.map_pages_written = outcome.map_pages;
  report.pages_all_visible = report.pages_all_frozen = outcome.all_frozen;
  report.tuples_removed = outcome.removed;
  report.tuples_frozen = outcome.frozen;
}

}  // namespace

catalog::Statistics new_statistics(const cluster::Cluster& cluster, const TableJob& job,
                                   std::size_t part) {
  const Part& own = job.parts[part];
  const Outcome& outcome = job.outcomes[part];
  if (!own.is_heap()) {
    const bool counts_rows = own.method->traits.counts_rows;
    return {outcome.pages, static_cast<float>(job.outcomes[counts_rows ? part : own.heap].live)};
  }
  heap::Unfrozen oldest = outcome.unfrozen;
  oldest.note(own.rules.cutoffs.oldest_xmin);
  oldest.note(cluster.transactions.oldest_multi());
  const catalog::Statistics& old = own.relation->statistics;
  return {.pages = outcome.pages,
          .tuples = static_cast<float>(outcome.live),
          .all_visible = outcome.all_frozen,
          .all_frozen = outcome.all_frozen,
          .frozen_xid = newer(old.frozen_xid, oldest.xid),
          .min_multi = newer(old.min_multi, oldest.multi)};
}

std::uint64_t bytes_saved(const TableJob& job, std::size_t heap) {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  for (std::size_t i = 0; i < job.parts.size(); ++i) {
    const Part& part = job.parts[i];
    if (part.heap != heap || !part.is_replaced) continue;
    before += part.old_pages();
    after += part.new_pages(job.outcomes[i]);
  }
  return (before - std::min(before, after)) * kPageSize;
}

std::vector<TableReport> table_reports(const cluster::Cluster& cluster, const TableJob& job,
                                       mvcc::Horizons next, bool dry_run) {
  const bool is_done = job.status == TableJob::Status::rewritten;
  const auto start_report = [&](const catalog::Relation& table) {
    const std::uint32_t xid_age = table.statistics.frozen_xid.age_at(next.xid);
    const std::uint32_t multi_age = table.statistics.min_multi.age_at(next.multi);
    return TableReport{.database = job.database->name,
                       .schema = table.schema,
                       .name = table.name,
                       .oid = table.oid.value,
                       .finished = job.status == TableJob::Status::left_to_vacuum,
                       .xid_age_before = xid_age,
                       .xid_age_after = xid_age,
                       .mxid_age_before = multi_age,
                       .mxid_age_after = multi_age};
  };
  if (job.parts.empty()) return {start_report(*job.table)};

  std::vector<TableReport> reports;
  for (std::size_t i = 0; i < job.parts.size(); ++i) {
    const Part& part = job.parts[i];
    if (!part.is_heap()) {
      reports.back().indexes.push_back(index_report(job, i, is_done));
      continue;
    }
    TableReport& report = reports.emplace_back(start_report(*part.relation));
    report.pages = part.end.value;
    if (!is_done) continue;
    add_outcome(report, part, job.outcomes[i]);
    (dry_run ? report.bytes_reclaimable : report.bytes_returned) = bytes_saved(job, i);
    if (!part.is_replaced) continue;
    // pg_class may have been frozen past the XID that was next when the run began.
    const catalog::Statistics now = new_statistics(cluster, job, i);
    report.xid_age_after = older(now.frozen_xid, next.xid).age_at(next.xid);
    report.mxid_age_after = now.min_multi.age_at(next.multi);
  }
  reports.front().seconds = job.seconds;
  return reports;
}

std::vector<std::string> notes_on_summaries(std::span<const TableJob> jobs) {
  std::map<const catalog::Database*, std::vector<const catalog::Relation*>> emptied;
  for (const TableJob& job : jobs) {
    for (const Part& part : job.parts) {
      if (job.status == TableJob::Status::rewritten && !part.is_heap() &&
          part.method->vacuumer == nullptr)
        emptied[job.database].push_back(part.relation);
    }
  }
  std::vector<std::string> notes;
  for (const auto& [database, indexes] : emptied) {
    std::vector<std::uint32_t> oids;
    for (const catalog::Relation* index : indexes) oids.push_back(index->oid.value);
    notes.push_back(fmt::format(
        "After a rewrite, BRIN index {}{} in {} has no summaries, and so speeds up nothing until "
        "the server vacuums its table or you run: SELECT brin_summarize_new_values(i) FROM "
        "unnest('{{{}}}'::regclass[]) i;",
        indexes.front()->qualified_name(),
        indexes.size() > 1 ? fmt::format(", like {} more,", indexes.size() - 1) : "",
        database->name, fmt::join(oids, ",")));
  }
  return notes;
}

}  // namespace pgpvac::rewrite
