#include "report/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "report/words.hpp"

namespace pgpvac::report {
namespace {

void add(TableReport& sum, const TableReport& table) {
  for (const auto counter : {&TableReport::pages,           &TableReport::pages_scanned,
                             &TableReport::pages_written,   &TableReport::map_pages_written,
                             &TableReport::pages_truncated, &TableReport::tuples_removed,
                             &TableReport::tuples_frozen,   &TableReport::tuples_not_removable,
                             &TableReport::tuples_salvaged, &TableReport::dead_pointers_kept,
                             &TableReport::bytes_freed,     &TableReport::bytes_reclaimable,
                             &TableReport::bytes_returned,  &TableReport::tuples_exported,
                             &TableReport::tuples_guessed,  &TableReport::tuples_lost,
                             &TableReport::pages_lost,      &TableReport::tuples_recovered,
                             &TableReport::bytes_exported,  &TableReport::pages_sampled}) {
    sum.*counter += table.*counter;
  }
}

void add(IndexReport& sum, const IndexReport& index) {
  for (const auto counter : {&IndexReport::pages, &IndexReport::pages_written,
                             &IndexReport::pages_deleted, &IndexReport::entries_removed}) {
    sum.*counter += index.*counter;
  }
}

bool is_toast(const TableReport& table) {
  return table.schema.starts_with("pg_toast");
}

}  // namespace

Totals::Totals(const Report& report) {
  const bool only_toast = std::all_of(report.tables.begin(), report.tables.end(), is_toast);
  std::set<std::string_view> database_names;
  for (const TableReport& table : report.tables) {
    add(heap, table);
    const auto add_rewrite = [this](const auto& relation) {
      pages_before_rewrite += relation.rewritten ? relation.pages : 0;
      pages_after_rewrite += relation.rewritten ? relation.pages_written : 0;
    };
    add_rewrite(table);
    for (const IndexReport& index : table.indexes) {
      add(indexes, index);
      add_rewrite(index);
      if (index.rewritten) ++indexes_rewritten;
    }
    index_count += table.indexes.size();
    database_names.insert(table.database);
    if (is_toast(table) && !only_toast) continue;
    ++tables;
    if (table.finished) ++tables_finished;
    if (table.rewritten) ++tables_rewritten;
    if (table.failsafe) ++tables_under_failsafe;
  }
  databases = database_names.size();
  for (const Problem& problem : report.problems) {
    (problem.repaired ? problems_repaired : problems_left) += problem.count;
  }
}

std::string Totals::name_of(const TableReport& table) const {
  return (databases > 1 ? table.database + '.' : "") + table.schema + '.' + table.name;
}

std::string tables_covered(const Totals& totals) {
  std::string words = counted(totals.tables, "table");
  if (totals.tables_finished < totals.tables) {
    words = fmt::format("{} of {}", grouped(totals.tables_finished), words);
  }
  if (totals.databases > 1) words += fmt::format(" of {} databases", grouped(totals.databases));
  return words;
}

}  // namespace pgpvac::report
