#include "run/orphans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "modes/check/advice_commands.hpp"

namespace pgpvac {
namespace {

// "16 MB in base/5/16400 (15 MB), base/5/16403 (1.0 MB)". Each name stands for all of its forks and
// segments.
std::string describe_files(std::span<const Orphan> orphans, std::size_t most_named) {
  std::uint64_t bytes = 0;
  for (const Orphan& orphan : orphans) bytes += orphan.bytes;
  std::string text = human_bytes(bytes) + " in ";
  if (orphans.size() == 1) return text + orphans.front().path;
  const std::size_t named = std::min(orphans.size(), most_named);
  for (std::size_t i = 0; i < named; ++i)
    text += fmt::format("{}{} ({})", i == 0 ? "" : ", ", orphans[i].path,
                        human_bytes(orphans[i].bytes));
  return named == orphans.size() ? text
                                 : fmt::format("{} and {} more", text, orphans.size() - named);
}

constexpr std::size_t kOrphansNamed = 8;

// The report's text shows the first few notes, and with -v all of them.
void note_unnamed(const RunContext& context, std::span<const Orphan> orphans) {
  if (orphans.size() <= kOrphansNamed) return;
  context.note(fmt::format("The other orphaned files: {}.",
                           describe_files(orphans.subspan(kOrphansNamed), SIZE_MAX)));
}

// The next run that vacuums goes by its own list of files, and tells the standbys too.
void leave_to_rewrite(check::Orphans& orphans) {
  if (orphans.empty()) return;
  check::Orphans::Doubt& doubt = orphans.doubts.emplace_back();
  doubt.reason =
      "a run with --full was interrupted here, and the next vacuum drops what it has left";
  for (const check::OrphanFiles& files : orphans.found) doubt.kept.push_back(files.summary);
  orphans.found.clear();
}

}  // namespace

check::Orphans list_orphans(RunContext& context, const cluster::Cluster& cluster) {
  std::optional<check::Result>& checked = context.ledger.check;
  const catalog::Scope& scope = context.settings.scope;
  const bool removes = context.options.remove_orphans;
  if (!checked || checked->stopped) return {};
  if (!catalog::selects_whole_databases(scope)) {
    if (removes) {
      context.note(
          "No orphaned files were looked for, as that takes a check of all of a "
          "database's catalogs. Select with -d alone.");
    }
    return {};
  }
  std::vector<workers::Finding> damage = context.problems.findings();
  damage.insert(damage.end(), checked->lasting.begin(), checked->lasting.end());
  damage.insert(damage.end(), checked->mendable.begin(), checked->mendable.end());
  check::Orphans orphans;
  try {
    orphans =
        check::find_orphans(cluster, damage, catalog::selects_every_database(scope.selection));
  } catch (const Error& error) {
    context.note(fmt::format("No orphaned files were looked for: {}.", error.what()));
    return {};
  }
  // These go straight to the ledger, where no limit cuts a long list of columns short.
  checked->lasting.insert(checked->lasting.end(), orphans.losses.begin(), orphans.losses.end());
  if (path_exists(cluster.directory.path(commit::kProgressName))) leave_to_rewrite(orphans);

  // Before recovery, every table that is newer than the last checkpoint would be among them.
  for (const check::Orphans::Doubt& doubt : orphans.doubts) {
    if (cluster.unreplayed_from) break;
    context.note(fmt::format("No relation was found for {}. These files stay, because {}.",
                             describe_files(doubt.kept, kOrphansNamed), doubt.reason));
  }
  std::vector<Orphan>& listed = context.ledger.orphans;
  for (const check::OrphanFiles& files : orphans.found) listed.push_back(files.summary);
  if (removes) {
    if (orphans.empty() && orphans.doubts.empty()) context.note("There are no orphaned files.");
    return orphans;
  }
  if (orphans.empty()) return {};
  const check::Commands commands(cluster);
  context.note(fmt::format(
      "Files that belong to no relation, as a crash leaves them, take {}. To remove them, run: {}",
      describe_files(listed, kOrphansNamed),
      commands.tool("--repair --remove-orphans --undo-file " + commands.new_path("undo"))));
  note_unnamed(context, listed);
  return {};
}

void add_removal(const check::Orphans& orphans, commit::Footprint& footprint) {
  for (const check::OrphanFiles& files : orphans.found) {
    footprint.relations.push_back(
        {.locator = files.locator, .truncated_pages = divide_up(files.summary.bytes, kPageSize)});
  }
}

void remove_orphans(RunContext& context, const check::Orphans& orphans, commit::Session& session) {
  std::vector<Orphan> removed;
  std::vector<Orphan> left;
  std::set<std::string> folders;
  for (const check::OrphanFiles& files : orphans.found) {
    if (context.runtime.requests.stopping() || !session.undo_file_can_take(files.summary.bytes)) {
      left.push_back(files.summary);
      continue;
    }
    session.policy().guard();
    session.disk().remove_all(files.paths);
    std::string folder = parent_path(files.paths.front());
    if (!files.locator.file_number.valid()) {
      session.disk().remove_folder(folder);
      folder = parent_path(folder);
    }
    folders.insert(folder);
    removed.push_back(files.summary);
    std::ranges::find(context.ledger.orphans, files.summary.path, &Orphan::path)->removed = true;
  }
  if (!removed.empty()) {
    session.disk().sync(std::vector(folders.begin(), folders.end()));
    const bool has_copies = !context.options.dry_run && !context.options.undo_file.empty();
    context.note(fmt::format("{} files that belong to no relation: {}.{}",
                             context.options.dry_run ? "Would remove" : "Removed",
                             describe_files(removed, kOrphansNamed),
                             has_copies ? " The undo file holds them, until you delete it." : ""));
    note_unnamed(context, removed);
  }
  if (left.empty()) return;
  context.ledger.stopped_early = true;
  context.note(
      fmt::format("Orphaned files remain, because the run was stopped or the undo file's "
                  "disk has no room for them: {}.",
                  describe_files(left, kOrphansNamed)));
}

}  // namespace pgpvac
