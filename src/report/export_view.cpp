// The text report of a run that has only written rows to files.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <tuple>

#include "base/text.hpp"
#include "report/view.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

std::uint64_t rows_written(const TableReport& table) {
  return table.tuples_exported + table.tuples_salvaged;
}

std::string losses_of(const TableReport& table) {
  const std::string rows = counted(table.tuples_lost, "row");
  const std::string pages = counted(table.pages_lost, "page");
  if (table.pages_lost == 0) return table.tuples_lost == 0 ? "" : rows;
  return table.tuples_lost == 0 ? pages : fmt::format("{} and {}", rows, pages);
}

bool is_of_lone_file(const Report& report) {
  return report.data_directory.empty();
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("_-./%").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char character : word)
    quoted += character == '\'' ? R"('\'')" : std::string(1, character);
  return quoted + '\'';
}

void add_export_headline(View& view) {
  const Report& report = view.report;
  const Totals& totals = view.totals;
  if (report.outcome == Outcome::stopped)
    return view.sheet.paragraph("Stopped early. No file was kept.", 0, Tone::warning);
  std::string words = fmt::format(
      "{} {} of {} in {}. Nothing was changed.",
      report.mode == Mode::vacuum ? "Salvaged" : "Exported",
      counted(rows_written(totals.heap), report.mode == Mode::vacuum ? "dead row" : "row"),
      is_of_lone_file(report) ? "1 file" : tables_covered(totals), duration(report.seconds));
  if (totals.problems_left > 0)
    words += fmt::format(" Found {}.", counted(totals.problems_left, "problem"));
  view.sheet.paragraph(words, 0, report.outcome == Outcome::done ? Tone::good : Tone::warning);
}

void add_export_facts(View& view) {
  const Report& report = view.report;
  const TableReport& sum = view.totals.heap;
  view.sheet.gap();
  view.sheet.fact(
      "Written", fmt::format("{} to {}", human_bytes(sum.bytes_exported), report.export_directory));
  if (sum.tuples_recovered > 0)
    view.sheet.fact("Recovered", counted(sum.tuples_recovered, "pruned row") + ", by --deep");
  if (sum.tuples_guessed > 0)
    view.sheet.fact("In doubt", counted(sum.tuples_guessed, "row") + ", marked in the .meta files");
  if (const std::string losses = losses_of(sum); !losses.empty()) view.sheet.fact("Lost", losses);
  std::string read = fmt::format("{} of heap, with {}", size_of_pages(sum.pages_scanned),
                                 counted(report.jobs, "worker"));
  if (!is_of_lone_file(report)) read += fmt::format(", on PostgreSQL {}", report.major_name);
  view.sheet.fact("Read", read);
}

// Those with losses or doubts come first, and then the largest.
void add_exported_tables(View& view, std::size_t most) {
  std::vector<const TableReport*> tables;
  for (const TableReport& table : view.report.tables) tables.push_back(&table);
  if (is_of_lone_file(view.report) || tables.size() < (view.verbose ? 1U : 2U)) return;
  std::ranges::stable_sort(tables, std::greater{}, [](const TableReport* table) {
    return std::tuple(table->tuples_lost + table->pages_lost > 0, table->tuples_guessed > 0,
                      table->bytes_exported);
  });
  const std::size_t shown = view.shown(tables.size(), most);
  std::vector<Row> rows = {{"TABLE", "ROWS", "WRITTEN", "IN DOUBT", "LOST"}};
  for (const TableReport* table : std::span(tables).first(shown)) {
    rows.push_back({view.totals.name_of(*table), grouped(rows_written(*table)),
                    human_bytes(table->bytes_exported),
                    table->tuples_guessed > 0 ? grouped(table->tuples_guessed) : "",
                    table->finished ? losses_of(*table) : "all"});
  }
  view.sheet.gap();
  view.sheet.table(std::move(rows));
  view.sheet.more(tables.size() - shown, "table", 2);
}

void add_loading(View& view) {
  constexpr std::size_t kMostScripts = 3;
  const Report& report = view.report;
  const std::vector<std::string>& scripts = report.export_scripts;
  const std::string next =
      view.totals.problems_left > 0 ? "Next: read the problems above. Then" : "Next:";
  if (scripts.empty() && rows_written(view.totals.heap) == 0) return;
  view.sheet.gap();
  if (is_of_lone_file(report)) {
    view.sheet.paragraph(next + " make a table with these columns, and load it in psql:");
    std::string path =
        fmt::format("{}/{}.copy", report.export_directory, report.tables.front().name);
    for (std::size_t at = 0; (at = path.find('\'', at)) != std::string::npos; at += 2)
      path.insert(at, 1, '\'');
    return view.sheet.command(fmt::format("\\copy TABLE from '{}'", path), 2);
  }
  if (scripts.empty()) return view.sheet.paragraph(next + " load the salvaged rows with COPY.");
  view.sheet.paragraph(fmt::format("{} load {} into an empty database:", next,
                                   scripts.size() == 1 ? "the export" : "each script"));
  const std::size_t shown = view.shown(scripts.size(), kMostScripts);
  for (const std::string& script : std::span(scripts).first(shown)) {
    view.sheet.command(fmt::format("cd {} && psql -X -d DATABASE -f {}",
                                   shell_word(report.export_directory), shell_word(script)),
                       2);
  }
  view.sheet.more(scripts.size() - shown, "script", 2);
}

}  // namespace

// A dry run that has planned a vacuum has also looked at the disks.
bool is_only_export(const Report& report) {
  return report.mode == Mode::export_rows ||
         (report.mode == Mode::vacuum && report.dry_run && report.disks.empty() &&
          !report.export_directory.empty() && !report.failure &&
          report.outcome != Outcome::stopped);
}

void add_export(View& view, std::size_t most_tables) {
  add_export_headline(view);
  if (view.report.outcome == Outcome::stopped) return add_problems(view);
  add_export_facts(view);
  add_exported_tables(view, most_tables);
  add_problems(view);
  add_notes(view);
  add_loading(view);
}

}  // namespace pgpvac::report
