#include "report/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/view.hpp"

namespace pgpvac::report {
namespace {

constexpr std::size_t kScreenLines = 23;  // and one for the prompt
constexpr std::size_t kMostTables = 8;
constexpr std::size_t kLeastTables = 3;

std::string lay_out(View view, std::size_t most_tables) {
  if (is_only_export(view.report)) {
    add_export(view, most_tables);
    return view.sheet.text();
  }
  if (view.verbose) add_table_details(view);
  view.sheet.gap();
  add_headline(view);
  if (view.report.mode == Mode::vacuum) {
    add_vacuum_facts(view);
    if (view.report.dry_run) {
      add_plan(view, most_tables);
    } else if (!view.verbose) {
      add_busiest_tables(view, most_tables);
    }
  } else if (!view.report.disks.empty()) {
    view.sheet.gap();
    add_needs(view);
  }
  add_blockers(view);
  add_problems(view);
  add_notes(view);
  add_follow_ups(view);
  add_next_step(view);
  return view.sheet.text();
}

}  // namespace

std::string render_summary(const Report& report, const Terminal& terminal, log::Level level) {
  View view{report, Totals(report), level == log::Level::verbose, Sheet(terminal)};
  if (level == log::Level::quiet ||
      (report.failure && report.tables.empty() && report.disks.empty())) {
    add_problems(view);
    add_notes(view);
    return view.sheet.text();
  }
  std::string text = lay_out(view, kMostTables);
  const auto lines = static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
  if (view.verbose || lines <= kScreenLines) return text;
  // Findings matter more than the list of tables, so the list is shortened to fit the screen.
  return lay_out(view, kMostTables - std::min(lines - kScreenLines, kMostTables - kLeastTables));
}

std::string render_failure(const Failure& failure, const Terminal& terminal) {
  std::string text;
  const auto add_line = [&](Tone tone, std::string_view label, const std::string& words) {
    if (words.empty()) return;
    text += fmt::format("pgpvac-offline: {} {}\n", terminal.paint(tone, label), printable(words));
  };
  add_line(Tone::bad, "error:", failure.cause);
  add_line(Tone::strong, "where:", failure.place);
  add_line(Tone::strong, "next:", failure.next_step);
  return text;
}

}  // namespace pgpvac::report
