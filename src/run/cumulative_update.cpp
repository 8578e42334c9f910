#include "run/cumulative_update.hpp"

#include <algorithm>
#include <cmath>

namespace pgpvac {
namespace {

cumulative::Vacuum as_vacuum(const vacuum::RowCounts& rows, const PhaseTimes& seconds) {
  cumulative::Vacuum vacuum{.dead_rows = static_cast<std::int64_t>(rows.dead),
                            .milliseconds = std::llround(1000 * (seconds.scan + seconds.indexes +
                                                                 seconds.heap + seconds.maps))};
  if (rows.live) vacuum.live_rows = static_cast<std::int64_t>(*rows.live);
  return vacuum;
}

// A swap updates the row in pg_class of each relation that gets new files, and so leaves a dead
// one. A mapped catalog's file number is not in its row.
std::int64_t dead_class_rows(const TreatedTable& table) {
  if (table.relation->is_mapped) return 0;
  return std::ranges::count_if(table.report->indexes, &IndexReport::rewritten) +
         (table.report->rewritten ? 1 : 0);
}

// Autovacuum passes over a database without an entry. Nobody could look at that of template0, so it
// would only bring needless visits.
bool is_recorded(const TreatedTable& table, cumulative::Statistics& statistics) {
  return table.takes_connections || table.relation->shared() ||
         statistics.has_database(table.key().database);
}

}  // namespace

void enter_into_statistics(std::span<const TreatedTable> tables,
                           cumulative::Statistics& statistics) {
  // If the run also takes pg_class, it does so after the swaps, so that count must come later.
  for (const TreatedTable& table : tables) {
    if (const std::int64_t rows = dead_class_rows(table);
        rows > 0 && is_recorded(table, statistics))
      statistics.add_dead_rows({table.key().database, catalog::kPgClass}, rows);
  }
  for (const TreatedTable& table : tables) {
    if (!is_recorded(table, statistics)) continue;
    const cumulative::Key key = table.key();
    const TableReport& report = *table.report;
    if (table.rows) {
      statistics.report_vacuum(key, as_vacuum(*table.rows, report.seconds));
    } else if (report.tuples_removed > report.dead_pointers_kept) {
      // A row whose line pointer is left still needs a vacuum.
      statistics.remove_dead_rows(
          key, static_cast<std::int64_t>(report.tuples_removed - report.dead_pointers_kept));
    }
  }
}

}  // namespace pgpvac
