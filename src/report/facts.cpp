// A vacuum's totals, one line for each question that its user has.
#include <fmt/core.h>

#include "base/text.hpp"
#include "report/view.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

std::string ages(std::uint32_t before, std::uint32_t after, bool dry_run) {
  if (before == after) return fmt::format("age {}, unchanged", grouped(before));
  return fmt::format("age {} before, {} {}", grouped(before), grouped(after),
                     dry_run ? "after" : "now");
}

void add_space(View& view) {
  const Totals& totals = view.totals;
  const TableReport& heap = totals.heap;
  const bool dry_run = view.report.dry_run;
  if (totals.tables_rewritten + totals.indexes_rewritten > 0) {
    view.sheet.fact(dry_run ? "To rewrite" : "Rewritten",
                    fmt::format("{} into {}", size_of_pages(totals.pages_before_rewrite),
                                size_of_pages(totals.pages_after_rewrite)));
  }
  std::string freed = view.report.full
                          ? human_bytes(dry_run ? heap.bytes_reclaimable : heap.bytes_returned)
                          : size_of_pages(heap.pages_truncated);
  freed += " given back to the file system";
  if (!view.report.full || heap.bytes_freed > 0)
    freed = human_bytes(heap.bytes_freed) + " inside pages; " + freed;
  view.sheet.fact(dry_run ? "To free" : "Freed", freed);
  if (dry_run && !view.report.full && view.report.full_is_possible)
    view.sheet.fact("With --full", human_bytes(heap.bytes_reclaimable) + " would be given back");
}

void add_rows_and_space(View& view) {
  const TableReport& heap = view.totals.heap;
  const bool dry_run = view.report.dry_run;
  std::string removed = counted(heap.tuples_removed, "dead row");
  if (const std::uint64_t entries = view.totals.indexes.entries_removed; entries > 0) {
    removed += " and " + counted(entries, "index entry", "index entries");
  }
  view.sheet.fact(dry_run ? "To remove" : "Removed", removed);
  view.sheet.fact(dry_run ? "To freeze" : "Frozen", counted(heap.tuples_frozen, "row"));
  add_space(view);
  if (heap.tuples_salvaged == 0) return;
  std::string salvaged = counted(heap.tuples_salvaged, "row");
  if (heap.tuples_recovered > 0)
    salvaged += fmt::format(", {} of them by --deep", grouped(heap.tuples_recovered));
  view.sheet.fact("Salvaged", salvaged);
}

void add_what_stays(View& view) {
  const TableReport& heap = view.totals.heap;
  if (heap.tuples_not_removable > 0) {
    view.sheet.fact("Kept",
                    counted(heap.tuples_not_removable, "dead row") + " newer than the horizon");
  }
  if (heap.dead_pointers_kept > 0) {
    view.sheet.fact("Kept", counted(heap.dead_pointers_kept, "dead pointer") +
                                ", since indexes were not cleaned");
  }
  if (view.totals.tables_under_failsafe > 0) {
    view.sheet.fact("Failsafe", "on for " + counted(view.totals.tables_under_failsafe, "table"));
  }
}

void add_costs(View& view) {
  const Report& report = view.report;
  const TableReport& heap = view.totals.heap;
  if (report.estimate)
    view.sheet.fact("Sampled", size_of_pages(heap.pages_sampled) + " of the tables");
  view.sheet.fact(
      report.estimate ? "To scan" : "Scanned",
      fmt::format("{} of {}, with {}, on PostgreSQL {}", size_of_pages(heap.pages_scanned),
                  size_of_pages(heap.pages), counted(report.jobs, "worker"), report.major_name));
  const std::string written =
      fmt::format("{} of pages and {} WAL",
                  size_of_pages(heap.pages_written + heap.map_pages_written +
                                view.totals.indexes.pages_written),
                  report.wal_bytes == 0 ? "no" : human_bytes(report.wal_bytes) + " of");
  view.sheet.fact(report.dry_run ? "To write" : "Written", written);
  if (report.dry_run) add_needs(view);
}

}  // namespace

void add_needs(View& view) {
  const Report& report = view.report;
  std::string needs = human_bytes(report.space_needed_bytes) + " of free disk space";
  if (report.mode != Mode::undo) {
    needs += " and roughly " +
             (report.estimated_seconds < 1 ? "a second" : duration(report.estimated_seconds));
  }
  view.sheet.fact("Needs", needs);
  for (const DiskSpace& disk : report.disks) {
    view.sheet.fact("Free now",
                    report.disks.size() == 1
                        ? human_bytes(disk.free_bytes)
                        : fmt::format("{} at {}, which needs {}", human_bytes(disk.free_bytes),
                                      disk.path, human_bytes(disk.needed_bytes)));
  }
}

void add_vacuum_facts(View& view) {
  const Report& report = view.report;
  view.sheet.gap();
  add_rows_and_space(view);
  add_what_stays(view);
  // A failed run never learns the new ages.
  if (report.outcome != Outcome::failed) {
    const ClusterAges& age = report.ages;
    view.sheet.fact("Oldest XID", ages(age.xid_before, age.xid_after, report.dry_run));
    if (age.mxid_before > 0) {
      view.sheet.fact("Oldest MXID", ages(age.mxid_before, age.mxid_after, report.dry_run));
    }
  }
  add_costs(view);
  if (!view.verbose) return;
  view.sheet.fact(
      "Time",
      fmt::format("{} to open, {} to finish, {} of cost delay", duration(report.seconds_opening),
                  duration(report.seconds_finishing), duration(report.seconds_delayed)));
}

}  // namespace pgpvac::report
