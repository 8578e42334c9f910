#include "modes/rewrite/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "modes/rewrite/low_space.hpp"
#include "modes/rewrite/planner.hpp"
#include "modes/rewrite/replacement.hpp"
#include "modes/rewrite/reports.hpp"
#include "modes/rewrite/time_share.hpp"

namespace pgpvac::rewrite {
namespace {

using Status = TableJob::Status;

// Each round costs several syncs, so the window grows to 16 MB if the disk has the room.
std::uint32_t window_pages(const TableJob& job, std::uint64_t spare_bytes) {
  const std::uint64_t least = least_window_pages(job);
  return static_cast<std::uint32_t>(
      std::min(least + spare_bytes / 2 / kPageSize, std::max<std::uint64_t>(least, 2048)));
}

// The swaps so far have added rows to it, with this run's XIDs and LSNs.
void plan_again(Means& means, Schedule& schedule, const commit::Session& session,
                TableJob& pg_class) {
  pg_class = Planner(means.cluster, means.request.only_indexes, means.problems)
                 .plan({pg_class.database, pg_class.table});
  pg_class.last_record = session.wal_end();
  if (pg_class.status == Status::waiting && !pg_class.obstacle.empty())
    schedule.skip(std::array{&pg_class});
}

void write_beside_old_files(Means& means, commit::Session& session, Rebuild& rebuild,
                            TimeShare& time) {
  const std::vector<TableJob*> begun = rebuild.sound_jobs();
  create_new_files(means, session, rebuild.workspace(), begun);
  const bool in_time = time.try_to_rewrite(begun, [&] { rebuild.write(session); });
  swap_new_files(means, session, rebuild.workspace(), rebuild.sound_jobs());

  std::vector<RelFileLocator> abandoned;
  for (const TableJob* job : begun) {
    for (const PartWork& work : rebuild.workspace().parts_of(*job)) {
      if (job->status != Status::rewritten && work.part->is_replaced)
        abandoned.push_back(work.target);
    }
  }
  const bool was_cut = !in_time && !abandoned.empty();
  drop_unused_files(means, session, std::move(abandoned));
  if (was_cut) time.put_off(begun);
}

}  // namespace

void rewrite(Means& means, Schedule& schedule, commit::Session& session,
             const std::function<void()>& begin, std::uint64_t spare_bytes) {
  bool has_begun = false;
  means.expect(schedule.waiting());
  TimeShare time(means);
  for (const Step& step : schedule.steps()) {
    TableJob& first = *step.jobs.front();
    if (means.runtime.requests.poll()) break;
    if (!(step.gives_blocks_back ? time.surely_fits(first) : time.may_fit(step.jobs))) {
      time.put_off(step.jobs);
      means.note_finished(step.jobs);
      continue;
    }
    if (first.table->oid == catalog::kPgClass) plan_again(means, schedule, session, first);
    if (first.status != Status::waiting) continue;

    Rebuild rebuild(means, step.jobs);
    if (step.gives_blocks_back) rebuild.map_rows();
    if (!rebuild.sound_jobs().empty()) {
      if (!std::exchange(has_begun, true)) begin();
      if (step.gives_blocks_back) {
        rewrite_in_low_space(means, session, rebuild, window_pages(first, spare_bytes));
      } else {
        write_beside_old_files(means, session, rebuild, time);
      }
    }
    means.note_finished(step.jobs);
  }
  if (has_begun) ProgressFile::remove(session.directory(), session.own_disk());
}

Result result_of(const Means& means, Schedule& schedule) {
  const Checkpoint start = means.cluster.control().checkpoint();
  const mvcc::Horizons next{start.next_xid.xid(), start.next_multi.or_first()};
  Result result{.notes = schedule.notes(), .seconds_delayed = means.throttle.seconds_delayed()};
  for (TableJob& job : schedule.jobs()) {
    if (means.request.dry_run && job.status == Status::waiting) job.status = Status::rewritten;
    result.stopped |=
        job.status == Status::waiting || job.status == Status::put_off || job.exceeds_time_limit;
    if (job.status == Status::left_to_vacuum && !means.request.only_indexes) continue;
    for (TableReport& report : table_reports(means.cluster, job, next, means.request.dry_run)) {
      if (report.tuples_not_removable > 0 && job.table->oid >= catalog::kFirstUserOid)
        result.holding_horizons.push_back(job.parts.front().rules.cutoffs.oldest_xmin);
      result.tables.push_back(std::move(report));
    }
  }
  std::ranges::move(notes_on_summaries(schedule.jobs()), std::back_inserter(result.notes));
  return result;
}

bool frees_horizons(const Means& means, const Schedule& schedule) {
  std::set<const catalog::Relation*> rewritten;
  for (const TableJob& job : schedule.jobs()) {
    for (const Part& part : job.parts) {
      if (job.status == Status::rewritten && part.is_replaced) rewritten.insert(part.relation);
    }
  }
  const MultiXactId next_multi = means.cluster.transactions.next_multi();
  return std::ranges::any_of(means.cluster.databases, [&](const catalog::Database& database) {
    bool holds_xid = false;
    bool holds_multi = database.min_multi == next_multi;
    for (const auto& [oid, relation] : database.relations) {
      if (!relation.has_rows() || rewritten.contains(&relation)) continue;
      holds_xid |= relation.statistics.frozen_xid == database.frozen_xid;
      holds_multi |= relation.statistics.min_multi == database.min_multi;
    }
    return !database.relations.empty() && !(holds_xid && holds_multi);
  });
}

}  // namespace pgpvac::rewrite
