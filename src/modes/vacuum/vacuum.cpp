#include "modes/vacuum/vacuum.hpp"

#include <algorithm>

#include "commit/transaction.hpp"
#include "commit/truncate.hpp"
#include "modes/vacuum/blockers.hpp"
#include "modes/vacuum/footprint.hpp"
#include "modes/vacuum/free_space_note.hpp"
#include "modes/vacuum/scheduler.hpp"
#include "modes/vacuum/statistics.hpp"
#include "modes/vacuum/table_reports.hpp"

namespace pgpvac::vacuum {
namespace {

// A tail for which the undo file has no room stays, and its table counts as not finished.
std::vector<commit::TableTruncation> choose_truncations(const Plan& plan, const Tallies& tallies,
                                                        commit::Session& session) {
  std::vector<commit::TableTruncation> truncations;
  std::uint64_t bytes = 0;
  for (const TableJob& job : plan.tables) {
    TableTally& tally = tallies.of(job);
    if (!tally.finished || tally.new_end >= job.end) continue;
    const std::uint64_t pages = (job.end - tally.new_end) + job.map_pages();
    if (session.undo_file_can_take(bytes + pages * kPageSize)) {
      bytes += pages * kPageSize;
      truncations.push_back(
          {job.relation->locator, job.relation->oid, job.logged(), tally.new_end});
    } else {
      tally.finished = tally.covered = false;
      tally.new_end = job.end;
    }
  }
  return truncations;
}

// A deleted index page records the XID that was next, and is reusable only once that lies in the
// past. On an idle cluster it never would, so the run uses it up, unless a truncation has done so.
void release_deleted_pages(const cluster::Cluster& cluster, commit::Session& session,
                           commit::Batcher& batcher) {
  const Checkpoint& checkpoint = session.next_checkpoint();
  if (checkpoint.next_xid == cluster.transactions.next_xid() && commit::may_take_xids(checkpoint))
    commit::abort_transaction(session, batcher);
}

}  // namespace

Result vacuum(const cluster::Cluster& cluster, const Plan& plan, workers::Runtime& runtime,
              commit::Session& session, const std::function<void()>& begin,
              workers::ProblemLog& problems) {
  const Tallies tallies(plan);
  Scheduler scheduler(cluster, plan, runtime, session, tallies, problems);
  scheduler.run(begin);
  const auto workers_ended = workers::Requests::Clock::now();

  // What follows counts on the vacuum of unlogged tables, so a crash must no longer take that back.
  if (session.has_unsynced_unlogged_pages()) session.checkpoint();
  commit::Batcher batcher(session, session.policy().workers);
  commit::truncate_tables(session, batcher, choose_truncations(plan, tallies, session));
  if (tallies.has_deleted_index_pages()) release_deleted_pages(cluster, session, batcher);
  const NewStatistics statistics = new_statistics(cluster, plan, tallies);
  if (const auto horizons = update_catalogs(cluster, batcher, statistics, problems))
    commit::advance_horizons(session, batcher, *horizons, cluster.transactions.multixacts());
  batcher.flush();

  report_foreign_indexes(plan, tallies, problems);
  const bool dry_run = !batcher.keeps_pages();
  Result result{
      .tables = table_reports(cluster, plan, tallies, statistics, dry_run),
      .holding_horizons = holding_horizons(plan, tallies),
      .ages = cluster.ages(session.next_checkpoint()),
      .written = dry_run ? counted_footprint(cluster, plan, tallies) : commit::Footprint{},
      .seconds_delayed = scheduler.seconds_delayed(),
      .rows = count_rows(plan, tallies)};
  result.blockers = find_blockers(cluster, result.holding_horizons);
  if (auto note = dry_run
                      ? std::nullopt
                      : note_on_free_space(plan, tallies, statistics, cluster.directory.version()))
    result.notes.push_back(std::move(*note));
  result.stopped = std::ranges::any_of(
      plan.tables, [&](const TableJob& job) { return !job.skipped && !tallies.of(job).is_done(); });
  result.seconds_finishing =
      std::chrono::duration<double>(workers::Requests::Clock::now() - workers_ended).count();
  return result;
}

}  // namespace pgpvac::vacuum
