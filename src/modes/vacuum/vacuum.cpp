#include "modes/vacuum/vacuum.hpp"

#include <algorithm>

#include "commit/truncate.hpp"
#include "modes/vacuum/crew.hpp"
#include "modes/vacuum/results.hpp"

namespace pgpvac::vacuum {
namespace {

// A tail for which the undo file has no room stays, and its table counts as not finished.
std::vector<commit::TableTruncation> choose_cuts(const Run& run) {
  std::vector<commit::TableTruncation> cuts;
  std::uint64_t bytes = 0;
  for (const TableJob& job : run.plan.tables) {
    TableTally& tally = run.tables[job.number];
    if (!tally.finished || tally.new_end >= job.end) continue;
    const std::uint64_t pages = (job.end - tally.new_end) + job.map_pages();
    if (run.session.undo_file_can_take(bytes + pages * kPageSize)) {
      bytes += pages * kPageSize;
      cuts.push_back({job.relation->locator, job.relation->oid, job.logged(), tally.new_end});
    } else {
      tally.finished = tally.covered = false;
      tally.new_end = job.end;
    }
  }
  return cuts;
}

// Deleted index pages bear the XID that was next, and are reusable only once that has passed.
void release_deleted_pages(const Run& run, commit::Batcher& writer) {
  const std::span<IndexTally> indexes = run.indexes.span();
  const Checkpoint& checkpoint = run.session.next_checkpoint();
  if (checkpoint.next_xid == run.subject.transactions.next_xid() &&
      commit::may_take_xids(checkpoint) &&
      std::any_of(indexes.begin(), indexes.end(),
                  [](const IndexTally& index) { return index.pages_deleted > 0; })) {
    commit::pass_one_xid(run.session, writer);
  }
}

}  // namespace

bool vacuum(const Subject& subject, const Options& options, const Plan& plan,
            commit::Session& session, const std::function<void()>& begin,
            const workers::Requests& requests, const ProgressCallback& on_progress,
            Report& report) {
  Run run(subject, options, plan, session, requests);
  run_crew(run, begin, on_progress, report);
  const auto workers_ended = workers::Requests::Clock::now();

  // What follows counts on the vacuum of unlogged tables, so that must no longer be rolled back.
  if (session.has_unsynced_unlogged_pages()) session.checkpoint();
  commit::Batcher writer(session, session.policy().workers);
  commit::truncate_tables(session, writer, choose_cuts(run));
  release_deleted_pages(run, writer);
  const NewStatistics statistics = new_statistics(run);
  const catalog::Source source{subject.directory, subject.transactions};
  if (const auto horizons =
          update_catalogs(source, writer, subject.databases, statistics, subject.problems)) {
    commit::advance_horizons(session, writer, *horizons, subject.transactions.multixacts());
  }
  writer.flush();

  const Checkpoint before = subject.directory.control().checkpoint();
  const Checkpoint& after = session.next_checkpoint();
  const MultiXactId next_multi = subject.transactions.next_multi();
  report.ages = {before.oldest_xid.age_at(before.next_xid.xid()),
                 after.oldest_xid.age_at(before.next_xid.xid()),
                 before.oldest_multi.age_at(next_multi), after.oldest_multi.age_at(next_multi)};
  report_results(run, statistics, report);
  report.seconds_delayed = run.throttle.seconds_delayed();
  report.seconds_finishing =
      std::chrono::duration<double>(workers::Requests::Clock::now() - workers_ended).count();
  return std::any_of(plan.tables.begin(), plan.tables.end(), [&](const TableJob& job) {
    return !job.skipped && !run.tables[job.number].finished;
  });
}

}  // namespace pgpvac::vacuum
