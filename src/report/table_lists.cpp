// The tables of a run: the busiest few, the plan of a dry run, or each in full.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"
#include "report/view.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

constexpr std::size_t kIndent = 2;

// A dry run draws each table as a strip of cells, shaded by the state of the pages in each.
enum Shade : std::uint8_t { all_frozen, not_frozen, some_dead, mostly_dead, shade_count };
using Shades = std::array<std::string_view, Shade::shade_count>;
constexpr Shades kAsciiShades = {".", "-", "+", "#"};
constexpr Shades kUnicodeShades = {"·", "░", "▄", "█"};

Shade shade_of(std::span<const Slice> slices) {
  std::uint64_t pages = 0;
  std::uint64_t dead = 0;
  std::uint64_t unfrozen = 0;
  for (const Slice& slice : slices) {
    pages += slice.pages;
    dead += slice.pages_with_dead;
    unfrozen += slice.pages_unfrozen;
  }
  if (dead > 0) return 2 * dead >= pages ? Shade::mostly_dead : Shade::some_dead;
  return unfrozen > 0 ? Shade::not_frozen : Shade::all_frozen;
}

// Every table gets the same number of cells, so slices are merged or stretched.
std::string strip(const TableReport& table, std::size_t cells, const Shades& shades) {
  const std::vector<Slice>& slices = table.slices;
  std::string text;
  if (table.rewritten) return "(packed)";
  for (std::size_t cell = 0; cell < cells && !slices.empty(); ++cell) {
    const std::size_t first = cell * slices.size() / cells;
    const std::size_t end = std::max(first + 1, (cell + 1) * slices.size() / cells);
    text += shades.at(shade_of(std::span(slices).subspan(first, end - first)));
  }
  return text;
}

std::vector<const TableReport*> tables_with_work(const Report& report) {
  std::vector<const TableReport*> tables = worst_first(report.tables);
  std::erase_if(tables, [](const TableReport* table) {
    return table->tuples_removed + table->tuples_frozen + table->tuples_not_removable +
               table->pages_written + table->pages_truncated + table->bytes_reclaimable +
               table->bytes_returned ==
           0;
  });
  return tables;
}

void add_vacuum_details(Sheet& sheet, const TableReport& table) {
  sheet.fact("Pages",
             fmt::format("{} scanned ({} eagerly), {} written, {} truncated; {} "
                         "all-visible, {} all-frozen",
                         grouped(table.pages_scanned), grouped(table.pages_eager_scanned),
                         grouped(table.pages_written), grouped(table.pages_truncated),
                         grouped(table.pages_all_visible), grouped(table.pages_all_frozen)));
  sheet.fact("Rows", fmt::format("{} removed, {} frozen, {} live, {} not yet removable; {} kept",
                                 grouped(table.tuples_removed), grouped(table.tuples_frozen),
                                 grouped(table.tuples_live), grouped(table.tuples_not_removable),
                                 counted(table.dead_pointers_kept, "dead pointer")));
  sheet.fact("Age", fmt::format("XID {} to {}, MXID {} to {}", grouped(table.xid_age_before),
                                grouped(table.xid_age_after), grouped(table.mxid_age_before),
                                grouped(table.mxid_age_after)));
  if (table.rewritten) {
    sheet.fact("Phases",
               fmt::format("map {}, write {}, verify {}", duration(table.seconds.scan),
                           duration(table.seconds.heap), duration(table.seconds.indexes)));
    return;
  }
  sheet.fact("Phases", fmt::format("scan {}, indexes {}, heap {}, maps {}",
                                   duration(table.seconds.scan), duration(table.seconds.indexes),
                                   duration(table.seconds.heap), duration(table.seconds.maps)));
  if (table.index_passes == 0) return;
  sheet.fact("Dead TIDs", fmt::format("{} at most, {}", human_bytes(table.tree_bytes),
                                      counted(table.index_passes, "index pass", "index passes")));
}

std::string index_work(const IndexReport& index) {
  if (!index.cleaned) return ": not read";
  if (index.rewritten) {
    return fmt::format(": {} removed, {} left; rewritten into {}",
                       counted(index.entries_removed, "entry", "entries"),
                       grouped(index.entries_remaining), size_of_pages(index.pages_written));
  }
  return fmt::format(": {} removed, {} left; {} written, {} deleted",
                     counted(index.entries_removed, "entry", "entries"),
                     grouped(index.entries_remaining), counted(index.pages_written, "page"),
                     grouped(index.pages_deleted));
}

}  // namespace

void add_busiest_tables(View& view, std::size_t most) {
  const std::vector<const TableReport*> tables = tables_with_work(view.report);
  // For a single table, the totals have said it all.
  if (tables.size() < 2) return;
  const std::size_t shown = view.shown(tables.size(), most);
  const bool full = view.report.full;
  std::vector<Row> rows = {
      {"TABLE", "SIZE", "REMOVED", "FROZEN", full ? "GIVEN BACK" : "FREED", "XID AGE"}};
  for (const TableReport* table : std::span(tables).first(shown)) {
    rows.push_back({view.totals.name_of(*table), size_of_pages(table->pages),
                    grouped(table->tuples_removed), grouped(table->tuples_frozen),
                    human_bytes(full ? table->bytes_returned : table->bytes_freed),
                    grouped(table->xid_age_after)});
  }
  view.sheet.gap();
  view.sheet.table(std::move(rows));
  view.sheet.more(tables.size() - shown, "table", kIndent);
}

void add_plan(View& view, std::size_t most) {
  const std::vector<const TableReport*> tables = tables_with_work(view.report);
  if (tables.empty()) return;
  const Terminal& terminal = view.sheet.terminal();
  const Shades& shades = terminal.unicode ? kUnicodeShades : kAsciiShades;
  const std::size_t cells =
      terminal.columns == 0 ? 32 : std::clamp<std::size_t>(terminal.columns / 4, 8, 32);
  const std::size_t shown = view.shown(tables.size(), most);
  std::vector<Row> rows = {
      {"TABLE", fmt::format("{:<{}}", "PAGES", cells), "DEAD ROWS", "XID AGE", "SIZE", "--FULL"}};
  for (const TableReport* table : std::span(tables).first(shown)) {
    rows.push_back(
        {view.totals.name_of(*table), strip(*table, cells, shades), grouped(table->tuples_removed),
         grouped(table->xid_age_before), size_of_pages(table->pages),
         table->bytes_reclaimable > 0 ? fmt::format("-{}", human_bytes(table->bytes_reclaimable))
                                      : ""});
  }
  view.sheet.gap();
  view.sheet.table(std::move(rows));
  view.sheet.more(tables.size() - shown, "table", kIndent);
  view.sheet.paragraph(fmt::format("{} dead rows on most pages   {} on some   {} unfrozen   {} "
                                   "frozen",
                                   shades[Shade::mostly_dead], shades[Shade::some_dead],
                                   shades[Shade::not_frozen], shades[Shade::all_frozen]),
                       kIndent, Tone::faint);
}

void add_table_details(View& view) {
  const bool vacuumed = view.report.mode == Mode::vacuum;
  view.sheet.gap();
  for (const TableReport& table : view.report.tables) {
    view.sheet.paragraph(
        fmt::format("{}.{}.{} (OID {}, {}{}{}{})", table.database, table.schema, table.name,
                    table.oid, size_of_pages(table.pages),
                    table.rewritten    ? ", rewritten"
                    : table.aggressive ? ", aggressive"
                                       : "",
                    table.failsafe ? ", failsafe" : "", table.finished ? "" : ", not finished"),
        0, Tone::strong);
    if (vacuumed && table.pages > 0) add_vacuum_details(view.sheet, table);
    for (const IndexReport& index : table.indexes) {
      view.sheet.fact("Index",
                      fmt::format("{} ({}, {}){}", index.name, index.method,
                                  size_of_pages(index.pages), vacuumed ? index_work(index) : ""));
    }
  }
}

}  // namespace pgpvac::report
