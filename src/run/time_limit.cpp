#include "run/time_limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catalog/pattern.hpp"

namespace pgpvac {
namespace {

using workers::Shortfall;

// Speeds differ from run to run, and a run that has time for a step and no more gets little done.
constexpr double kMargin = 2;
constexpr std::size_t kMostTablesNamed = 3;

// Rounded up to what a person would type after --time-limit.
struct TypedTime {
  explicit TypedTime(double exact) {
    const bool in_minutes = exact > 120;
    const double count = std::ceil(exact / (in_minutes ? 60 : 1));
    seconds = count * (in_minutes ? 60 : 1);
    text = fmt::format("{:.0f}{}", count, in_minutes ? "min" : "s");
  }

  double seconds;
  std::string text;
};

struct WorkSoFar {
  double tables = 0;
  double finished = 0;
  // So the next run starts from further on. A new age is not enough for that: the tables would take
  // turns for ever, since each gets older again.
  bool is_kept = false;

  void add(std::span<const TableReport> reports) {
    for (const TableReport& table : reports) {
      ++tables;
      finished += table.finished ? 1 : 0;
      is_kept |= table.rewritten || table.pages_written > 0 ||
                 std::ranges::any_of(table.indexes, &IndexReport::pages_written);
    }
  }
};

WorkSoFar work_in(const Ledger& ledger) {
  WorkSoFar work;
  work.add(ledger.finished_first);
  if (ledger.rewrite) work.add(ledger.rewrite->tables);
  if (ledger.vacuum) work.add(ledger.vacuum->tables);
  return work;
}

std::string note_on(const Shortfall& shortfall) {
  const std::string time = TypedTime(shortfall.seconds).text;
  switch (shortfall.step) {
    case Shortfall::Step::index_pass:
      return fmt::format(
          "A pass over the indexes of {} takes up to {}. Its dead line pointers are freed only by "
          "a run that has the time for a whole pass.",
          shortfall.table, time);
    case Shortfall::Step::rescan:
      return fmt::format(
          "Every run has to read pages of {} again that the visibility map does not let it skip, "
          "which takes up to {}. Its relfrozenxid moves only in a run that gets to its end.",
          shortfall.table, time);
    case Shortfall::Step::unlinking:
      return fmt::format(
          "The time did not suffice to check the links and unlink the empty pages in the indexes "
          "of {}. The next vacuum that cleans them does that.",
          shortfall.table);
    case Shortfall::Step::rewrite:
      return fmt::format("Rewriting {} takes up to {}, and cannot be split between runs.",
                         shortfall.table, time);
  }
  return {};
}

// Named tables are rewritten whatever their bloat, so the same command would start over.
void note_named_tables(const RunContext& context) {
  const auto& rewrite = context.ledger.rewrite;
  const Selection& selection = context.options.selection;
  const auto is_name = [](const std::string& text) {
    return !catalog::Pattern::parse_qualified(text, 2);
  };
  const bool ignores_bloat = context.settings.rewrite.min_bloat == 0 ||
                             !selection.relations.empty() ||
                             std::ranges::any_of(selection.tables, is_name);
  const auto has_new_files = [](const TableReport& table) {
    return table.rewritten || std::ranges::any_of(table.indexes, &IndexReport::rewritten);
  };
  if (!rewrite || !rewrite->stopped || !ignores_bloat ||
      std::ranges::none_of(rewrite->tables, has_new_files))
    return;
  context.note(
      "The same command would rewrite again what this run has rewritten. To go on, leave the "
      "finished tables out with --exclude-table.");
}

}  // namespace

void explain_time_limit(RunContext& context) {
  Ledger& ledger = context.ledger;
  const std::optional<std::chrono::milliseconds> limit = context.options.time_limit;
  const workers::Requests& requests = context.runtime.requests;
  const bool was_asked_to_stop = requests.stopping() && !requests.is_out_of_time();
  if (!limit || context.options.mode != Mode::vacuum || !context.settings.writes ||
      ledger.failure || was_asked_to_stop)
    return;
  note_named_tables(context);

  const double opening = ledger.seconds_opening > 0 ? ledger.seconds_opening : context.seconds();
  double needed = 0;
  double longest = 0;
  std::size_t named = 0;
  for (const Shortfall& shortfall : context.runtime.shortfalls) {
    const bool is_told = shortfall.exceeds_limit || shortfall.step == Shortfall::Step::unlinking;
    if (is_told && named++ < kMostTablesNamed) context.note(note_on(shortfall));
    if (shortfall.exceeds_limit) needed = std::max(needed, opening + shortfall.seconds);
    longest = std::max(longest, shortfall.seconds);
  }
  if (named > kMostTablesNamed)
    context.note(fmt::format("The like holds for {} more tables.", named - kMostTablesNamed));

  const WorkSoFar work = work_in(ledger);
  if (!ledger.stopped() || (work.is_kept && needed == 0)) return;
  if (!work.is_kept) {
    // The next run would spend its time as this one has, and then needs the step that was cut.
    const double for_all_tables =
        work.finished > 0 ? (context.seconds() - opening) * work.tables / work.finished : 0;
    needed = std::max({needed, context.seconds() + longest, opening + for_all_tables});
  }
  const TypedTime enough(kMargin * std::max(needed, std::chrono::duration<double>(*limit).count()));
  ledger.time_limit_needed_seconds = enough.seconds;
  context.note(
      fmt::format("The time limit is too short {}. Run again with --time-limit {} or more.",
                  work.is_kept        ? "for that"
                  : work.finished > 0 ? "to get through all tables"
                                      : "to keep any work",
                  enough.text));
}

}  // namespace pgpvac
