#include "modes/check/findings.hpp"

#include <fmt/core.h>

#include <set>

#include "modes/check/advice.hpp"

namespace pgpvac::check {

using catalog::Relation;

void report(workers::ProblemLog& problems, const Part& part, const Damage& damage, bool repaired,
            std::uint64_t count) {
  problems.add(part.database->name, part.relation->qualified_name(), damage, repaired, count,
               repaired ? "" : part.advisor->on(part, damage));
}

void suspect_descriptions(const Plan& plan, workers::ProblemLog& problems) {
  std::set<const Relation*> damaged;
  for (const Table& table : plan.tables) {
    if (plan.tally(table.heap).mendable) damaged.insert(table.heap.relation);
  }
  for (const Table& table : plan.tables) {
    PartTally& tally = plan.tally(table.heap);
    // Damage in the TOAST table explains any number of missing chunks.
    const bool explained = damaged.contains(table.toast());
    const std::uint64_t misfits =
        tally.misfit_rows + (explained ? 0 : tally.rows_without_chunks.load());
    const std::uint64_t rows = tally.misfit_rows + tally.sound_rows;
    tally.suspect = misfits > 1 && misfits * 2 > rows;
    if (!tally.suspect) continue;
    problems.add(table.heap.database->name, table.heap.relation->qualified_name(),
                 {ProblemCode::catalog,
                  fmt::format("{} of the table's {} rows seem damaged, so the fault is more likely "
                              "in its catalog rows, its TOAST table's file, pg_xact or pg_control",
                              misfits, rows)},
                 false, 1, kWhenDescriptionIsSuspect);
  }
}

std::vector<TableReport> table_reports(const cluster::Cluster& cluster, const Plan& plan) {
  std::vector<TableReport> reports;
  for (const Table& table : plan.tables) {
    const Relation& relation = *table.heap.relation;
    if (!relation.has_rows()) continue;
    TableReport& entry =
        reports.emplace_back(TableReport{.database = table.heap.database->name,
                                         .schema = relation.schema,
                                         .name = relation.name,
                                         .oid = relation.oid.value,
                                         .finished = plan.tally(table.heap).finished,
                                         .pages = table.heap.end.value,
                                         .pages_scanned = plan.tally(table.heap).pages_read});
    entry.xid_age_before = entry.xid_age_after =
        relation.statistics.frozen_xid.age_at(cluster.transactions.next_xid().xid());
    entry.mxid_age_before = entry.mxid_age_after =
        relation.statistics.min_multi.age_at(cluster.transactions.next_multi());
    for (const Part& part : table.others) {
      if (!part.is_index()) continue;
      entry.indexes.push_back({.name = part.relation->name,
                               .oid = part.relation->oid.value,
                               .method = part.relation->method_name,
                               .pages = part.end.value});
    }
  }
  return reports;
}

}  // namespace pgpvac::check
