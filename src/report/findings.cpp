// What needs the user's attention: blockers, problems and notes, with long lists cut short.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <string_view>

#include "report/view.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

constexpr std::size_t kMostBlockers = 3;
constexpr std::size_t kMostNotes = 4;
// The groups of problems share these lines, but each group gets at least one.
constexpr std::size_t kMostProblems = 10;

void add_heading(Sheet& sheet, std::string_view heading, Tone tone) {
  sheet.gap();
  sheet.paragraph(heading, 0, tone);
}

// All that follows the first "run: " is a command, which must not be wrapped if it is to be pasted.
void add_advice(Sheet& sheet, std::string_view words, std::size_t indent, Tone tone) {
  constexpr std::string_view kBeforeCommand = "run: ";
  const std::size_t found = words.find(kBeforeCommand);
  if (found == std::string_view::npos) return sheet.paragraph(words, indent, tone);
  sheet.paragraph(words.substr(0, found + kBeforeCommand.size() - 1), indent, tone);
  sheet.command(words.substr(found + kBeforeCommand.size()), indent + 2);
}

std::string describe(const Blocker& blocker) {
  std::string words = blocker.kind;
  std::replace(words.begin(), words.end(), '_', ' ');
  words += fmt::format(" {}, age {}", blocker.name, grouped(blocker.xid_age));
  if (!blocker.database.empty()) words += ", in database " + blocker.database;
  return words;
}

// The problems that share a code, their advice, and whether they were repaired or discarded.
using Group = std::vector<const Problem*>;

std::vector<Group> groups_of(const std::vector<Problem>& problems) {
  std::vector<Group> groups;
  for (const Problem& problem : problems) {
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Group& known) {
      return known[0]->code == problem.code && known[0]->repaired == problem.repaired &&
             known[0]->discarded == problem.discarded && known[0]->advice == problem.advice;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->push_back(&problem);
  }
  std::stable_partition(groups.begin(), groups.end(),
                        [](const Group& group) { return !group[0]->repaired; });
  return groups;
}

std::string describe(const Problem& problem) {
  std::string place = problem.database;
  if (!problem.relation.empty()) place += (place.empty() ? "" : ".") + problem.relation;
  if (place.empty()) place = "cluster";
  if (problem.block) place += fmt::format(", block {}", *problem.block);
  if (problem.offset) place += fmt::format(", item {}", *problem.offset);
  return fmt::format("{}: {}{}", place, problem.message,
                     problem.count > 1 ? fmt::format(" ({} times)", grouped(problem.count)) : "");
}

std::string describe(const Group& group, bool dry_run) {
  std::uint64_t count = 0;
  std::set<std::pair<std::string_view, std::string_view>> relations;
  for (const Problem* problem : group) {
    count += problem->count;
    relations.emplace(problem->database, problem->relation);
  }
  std::string words = fmt::format("{}: {}", group[0]->code, counted(count, "problem"));
  if (relations.size() > 1) words += " in " + counted(relations.size(), "relation");
  if (group[0]->discarded) return words + (dry_run ? ", would be given up" : ", given up");
  if (group[0]->repaired) words += dry_run ? ", can be repaired" : ", repaired";
  return words;
}

}  // namespace

void add_blockers(View& view) {
  std::vector<Blocker> blockers = view.report.blockers;
  if (blockers.empty()) return;
  std::stable_sort(blockers.begin(), blockers.end(), [](const auto& left, const auto& right) {
    return left.xid_age > right.xid_age;
  });
  add_heading(view.sheet, "Holding the horizon back", Tone::warning);
  const std::size_t shown = view.shown(blockers.size(), kMostBlockers);
  for (const Blocker& blocker : std::span(blockers).first(shown)) {
    view.sheet.paragraph(describe(blocker), 2);
    view.sheet.command(blocker.hint, 4);
  }
  view.sheet.more(blockers.size() - shown, "blocker", 2);
}

void add_problems(View& view) {
  const std::vector<Group> groups = groups_of(view.report.problems);
  if (groups.empty()) return;
  view.sheet.gap();
  for (const Group& group : groups) {
    const bool repaired = group[0]->repaired;
    view.sheet.paragraph(describe(group, view.report.dry_run), 0,
                         group[0]->discarded ? Tone::warning
                         : repaired          ? Tone::good
                                             : Tone::bad);
    const std::size_t shown =
        view.shown(group.size(), std::max<std::size_t>(1, kMostProblems / groups.size()));
    for (const Problem* problem : std::span(group).first(shown)) {
      view.sheet.paragraph(describe(*problem), 2);
    }
    view.sheet.more(group.size() - shown, "place", 2);
    if (!repaired && !group[0]->advice.empty())
      add_advice(view.sheet, group[0]->advice, 2, Tone::strong);
  }
}

void add_notes(View& view) {
  const std::vector<std::string>& notes = view.report.notes;
  if (notes.empty()) return;
  view.sheet.gap();
  const std::size_t shown = view.shown(notes.size(), kMostNotes);
  for (const std::string& note : std::span(notes).first(shown)) {
    add_advice(view.sheet, "Note: " + note, 0, Tone::plain);
  }
  view.sheet.more(notes.size() - shown, "note", 0);
}

}  // namespace pgpvac::report
