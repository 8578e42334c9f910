// The work that a run leaves to the server.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/view.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

struct ChoreWords {
  std::string_view kind;
  std::string_view lead;
  std::string_view noun;
  std::string_view plural;
};

constexpr std::array<ChoreWords, 5> kChoreWords{{
    {"analyze", "ANALYZE for", "table", "tables"},
    {"summarize_brin", "summaries for", "BRIN index", "BRIN indexes"},
    {"clean_gin_pending_list", "the pending list of", "GIN index", "GIN indexes"},
    {"vacuum", "VACUUM for", "table", "tables"},
    {"reindex", "REINDEX for", "index", "indexes"},
}};

}  // namespace

void add_follow_ups(View& view) {
  const std::vector<FollowUp>& follow_ups = view.report.follow_ups;
  if (follow_ups.empty()) return;
  std::vector<std::string> parts;
  for (const ChoreWords& words : kChoreWords) {
    if (const auto count = std::ranges::count(follow_ups, words.kind, &FollowUp::kind); count > 0)
      parts.push_back(fmt::format("{} {}", words.lead, counted(count, words.noun, words.plural)));
  }
  view.sheet.gap();
  view.sheet.paragraph(fmt::format("Left to the server: {}.{}", fmt::join(parts, ", "),
                                   view.verbose ? "" : " -v lists the statements."));
  if (!view.verbose) return;
  for (const FollowUp& follow_up : follow_ups)
    view.sheet.command(fmt::format("in {}: {}", follow_up.database, follow_up.sql), 2);
}

}  // namespace pgpvac::report
