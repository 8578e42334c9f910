#include "run/unfinished_rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/catalogs.hpp"
#include "modes/rewrite/leftovers.hpp"
#include "modes/rewrite/low_space.hpp"
#include "modes/rewrite/replacement.hpp"
#include "modes/rewrite/reports.hpp"
#include "run/admission.hpp"
#include "run/opening.hpp"
#include "run/protection.hpp"
#include "run/vacuum_stage.hpp"

namespace pgpvac {
namespace {

using cluster::Cluster;
using rewrite::ProgressFile;

// It is not part of the run that the user has asked for, so that run's undo file does not cover it.
void in_own_session(RunContext& context, const Cluster& cluster, const commit::Policy& policy,
                    const std::function<void(commit::Session&)>& step) {
  WriteAccess access(context, cluster.directory, WriteAccess::Undoable::no);
  access.in_session(cluster.directory, policy,
                    [&](commit::Session& session, const std::function<void()>& begin) {
                      begin();
                      step(session);
                    });
}

ProgressFile require_progress(const datadir::DataDirectory& directory) {
  std::string reason = "it is missing";
  try {
    if (std::optional<ProgressFile> progress = ProgressFile::load(directory)) return *progress;
  } catch (const Damage& damage) {
    reason = damage.what();
  }
  throw Error(fmt::format("--low-space was interrupted here, and its progress file is unusable: {}",
                          reason),
              directory.path(commit::kProgressName),
              "Put that file back. Otherwise use --undo if that run had an --undo-file, or restore "
              "a backup.");
}

// This comes before the interrupted run's WAL is replayed. That puts a new run stamp into
// pg_control, after which the undo file that the refusal points to would no longer be accepted.
void require_files_to_go_on(const RunContext& context) {
  const datadir::DataDirectory directory(context.root);
  if (is_in_low_space(directory) && !context.options.dry_run)
    rewrite::require_tid_map(directory, require_progress(directory));
}

void finish_table(RunContext& context, Cluster& cluster) {
  const ProgressFile progress = require_progress(cluster.directory);
  workers::ProblemLog unheard;  // the run itself reads the catalogs again
  read_catalogs(cluster, {}, unheard);
  commit::Policy policy = policy_with_wal(context, cluster);
  policy.fence = commit::Fence::low_space;
  if (progress.under_way) {
    policy.logs_new_files = progress.under_way->terms.logs_new_files != 0;
    policy.checkpoint_bytes = progress.under_way->terms.checkpoint_bytes;
  }
  rewrite::Means means(cluster, rewrite_request(context, cluster, {}), context.runtime,
                       context.problems);
  in_own_session(context, cluster, policy, [&](commit::Session& session) {
    const Checkpoint start = cluster.control().checkpoint();
    const std::optional<rewrite::TableJob> job = finish_in_low_space(means, session, progress);
    if (!job) return;
    context.note(fmt::format("The interrupted rewrite of {} in {} was finished first.",
                             job->table->qualified_name(), job->database->name));
    context.note(rewrite::notes_on_summaries({&*job, 1}));
    context.ledger.finished_first =
        table_reports(cluster, *job, {start.next_xid.xid(), start.next_multi.or_first()}, false);
  });
}

// Returns whether it has written.
bool drop_leftovers(RunContext& context, Cluster& cluster) {
  const std::string path = cluster.directory.path(commit::kProgressName);
  std::vector<RelFileLocator> leftovers;
  try {
    const std::optional<ProgressFile> progress = ProgressFile::load(cluster.directory);
    if (progress) leftovers = rewrite::find_leftovers(cluster, progress->files);
  } catch (const Damage& damage) {
    context.note(
        fmt::format("Files that an interrupted --full has left stay, because {} cannot be "
                    "used: {}. They only take space.",
                    path, damage.what()));
    return false;
  }
  if (context.options.dry_run) {
    context.note("A real run first drops the files that an interrupted --full has left.");
    return false;
  }
  rewrite::Means means(cluster, {}, context.runtime, context.problems);
  in_own_session(context, cluster, policy_with_wal(context, cluster),
                 [&](commit::Session& session) {
                   rewrite::drop_unused_files(means, session, std::move(leftovers));
                   session.checkpoint();
                   ProgressFile::remove(cluster.directory, session.own_disk());
                 });
  return true;
}

}  // namespace

std::unique_ptr<Cluster> open_after_any_rewrite(RunContext& context) {
  require_files_to_go_on(context);
  std::unique_ptr<Cluster> cluster = open_strictly(context);
  if (cluster->control().state() == ClusterState::fenced) {
    finish_table(context, *cluster);
    cluster = open_again(context, *cluster);
  }
  const bool has_traces = std::ranges::any_of(
      std::array{commit::kProgressName, commit::kNextProgressName, commit::kTidMapName},
      [&](const char* name) { return path_exists(cluster->directory.path(name)); });
  if (has_traces && drop_leftovers(context, *cluster)) cluster = open_again(context, *cluster);
  return cluster;
}

std::vector<catalog::TableRef> select_unfinished_tables(RunContext& context, Cluster& cluster) {
  std::vector<catalog::TableRef> tables = read_selection(context, cluster);
  std::erase_if(tables, [&](catalog::TableRef ref) {
    return std::ranges::any_of(context.ledger.finished_first, [&](const TableReport& report) {
      return report.oid == ref.table->oid.value && report.database == ref.database->name &&
             (report.rewritten || context.options.only_indexes);
    });
  });
  return tables;
}

rewrite::Request rewrite_request(const RunContext& context, const Cluster& cluster,
                                 std::span<const catalog::TableRef> tables) {
  const vacuum::Costs costs = vacuum::costs_of(cluster, tables);
  rewrite::Request request = context.settings.rewrite;
  request.page_costs = costs.pages;
  request.cost_limit = costs.limit;
  return request;
}

}  // namespace pgpvac
