#include "modes/rewrite/rebuild.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "modes/rewrite/planner.hpp"
#include "workers/pool.hpp"

namespace pgpvac::rewrite {
namespace {

using Clock = workers::Requests::Clock;

bool is_toast_of_stripped_table(const PartWork& work) {
  const Part& owner = work.job->parts.front();
  return work.part->is_heap() && work.part != &owner && owner.is_replaced &&
         owner.columns.has_dropped();
}

Scratch scratch_for(const Means& means) {
  return {means.runtime.allowance.memory_bytes(), means.scratch_folder()};
}

// What the workers of one pool share.
struct Meeting {
  workers::Barrier barrier;
  std::atomic<std::size_t> next_part;
  Clock::time_point phase_start;
  PhaseTimes seconds;
};

}  // namespace

struct Rebuild::Worker {
  const workers::Pacer& pacer;
  Destination destination;
};

Rebuild::Rebuild(Means& means, std::span<TableJob* const> jobs)
    : means_(means),
      jobs_(jobs.begin(), jobs.end()),
      scratch_(scratch_for(means)),
      workspace_(jobs, scratch_) {
  for (const PartWork& work : workspace_.parts()) largest_first_.push_back(&work);
  std::ranges::stable_sort(largest_first_, std::greater(),
                           [](const PartWork* work) { return work->part->end; });
  for (TableJob* job : jobs_) job->seconds = {};
}

Rebuild::Rebuild(Means& means, TableJob& job, Mapping maps)
    : means_(means),
      jobs_{&job},
      scratch_(scratch_for(means)),
      workspace_(job, std::move(maps), scratch_) {}

std::vector<TableJob*> Rebuild::sound_jobs() {
  std::vector<TableJob*> sound;
  for (const PartWork& work : workspace_.parts()) {
    if (work.part == &work.job->parts.front() && work.is_under_way()) sound.push_back(work.job);
  }
  return sound;
}

void Rebuild::build(commit::Session* session) {
  map_owners_of_toast(session);
  run({Phase::map_rows, Phase::verify_values, Phase::write, Phase::verify_pages,
       Phase::verify_indexes},
      session);
  for (TableJob* job : sound_jobs()) job->outcomes = workspace_.outcomes_of(*job);
}

void Rebuild::map_rows() {
  map_owners_of_toast(nullptr);
  run({Phase::map_rows, Phase::verify_values}, nullptr);
}

// The values are counted while the owner is mapped, and listed in a pass of their own, because only
// then is it known how much memory they take.
void Rebuild::map_owners_of_toast(commit::Session* session) {
  const std::span<PartWork> parts = workspace_.parts();
  if (std::ranges::any_of(parts, is_toast_of_stripped_table)) run({Phase::map_rows}, session);
  std::vector<std::pair<PartWork*, PartWork*>> owners_and_toast;
  for (PartWork& toast : parts) {
    if (!is_toast_of_stripped_table(toast)) continue;
    PartWork& owner = workspace_.parts_of(*toast.job).front();
    const std::size_t count = owner.state->outcome.dropped_values;
    if (count == 0) continue;
    const Mapping& memory = dropped_values_.emplace_back(scratch_.take(count * sizeof(Oid)));
    owner.dropped_values = {reinterpret_cast<Oid*>(memory.bytes().data()), count};
    owners_and_toast.emplace_back(&owner, &toast);
  }
  if (!owners_and_toast.empty()) run({Phase::list_values}, nullptr);
  for (const auto& [owner, toast] : owners_and_toast) {
    toast->dropped_values = std::exchange(owner->dropped_values, {});
    std::ranges::sort(toast->dropped_values);
  }
  knows_dropped_values_ = true;
}

bool Rebuild::takes_part(Phase phase, const PartWork& work) const {
  const Part& part = *work.part;
  if (!work.is_under_way()) return false;
  switch (phase) {
    case Phase::map_rows:
      return part.is_heap() && !work.state->mapping.is_exhausted() &&
             (knows_dropped_values_ || !is_toast_of_stripped_table(work));
    case Phase::list_values:
      return !work.dropped_values.empty();
    case Phase::verify_values:
      return part.is_heap() && !part.is_toast() && !work.state->values_claimed;
    case Phase::write:
      return part.is_replaced && !work.state->writing.is_exhausted();
    case Phase::verify_pages:
      return !part.is_heap() && work.state->next_to_verify < part.end.value;
    case Phase::verify_indexes:
      return !part.is_heap() && !work.state->links_claimed;
  }
  return false;
}

void Rebuild::work_on(Phase phase, const PartWork& work, const Worker& worker) const {
  if (!takes_part(phase, work)) return;
  means_.counters->table = std::ranges::find(jobs_, work.job) - jobs_.begin();
  try {
    PartWorker part(means_.cluster, work, worker.pacer);
    switch (phase) {
      case Phase::map_rows:
        return part.map_rows(worker.destination);
      case Phase::list_values:
        return part.list_dropped_values();
      case Phase::verify_values:
        if (!work.state->values_claimed.exchange(true)) part.verify_values();
        return;
      case Phase::write:
        return part.write(worker.destination, false, [] { return true; });
      case Phase::verify_pages:
        return part.verify_unread_pages();
      case Phase::verify_indexes:
        if (!work.state->links_claimed.exchange(true)) part.verify_whole_index();
    }
  } catch (const Damage& damage) {
    if (work.course->exchange(Course::damaged) != Course::damaged)
      report_damage(means_.problems, *work.job, *work.part->relation, damage);
  } catch (const workers::Stopped&) {
    Course expected = Course::under_way;
    work.course->compare_exchange_strong(expected, Course::stopped);
  }
}

void Rebuild::begin_phase(Phase phase) const {
  std::uint64_t pages = 0;
  for (const PartWork* work : largest_first_)
    pages += takes_part(phase, *work) ? work->part->end.value : 0;
  const char* name = phase < Phase::write    ? "mapping rows"
                     : phase == Phase::write ? "rewriting"
                                             : "verifying indexes";
  means_.counters->begin_phase(means_.counters->table, name, pages);
}

void Rebuild::run(std::initializer_list<Phase> phases, commit::Session* session) {
  const workers::Shared<Meeting> meeting;
  const auto end_phase = [&](const Phase* phase) {
    const Clock::time_point now = Clock::now();
    double& seconds = *phase < Phase::write    ? meeting->seconds.scan
                      : *phase == Phase::write ? meeting->seconds.heap
                                               : meeting->seconds.indexes;
    seconds +=
        std::chrono::duration<double>(now - std::exchange(meeting->phase_start, now)).count();
    meeting->next_part = 0;
    if (phase + 1 != phases.end()) begin_phase(phase[1]);
  };
  const auto work = [&](unsigned rank, unsigned size) {
    const workers::Pacer pacer(means_.runtime.requests, *means_.counters, means_.throttle,
                               means_.request.page_costs);
    std::optional<commit::Batcher> batcher;
    Worker worker{pacer};
    if (session != nullptr)
      worker.destination = {&batcher.emplace(*session, rank), &session->policy()};
    for (const Phase& phase : phases) {
      for (std::size_t next = 0; (next = meeting->next_part++) < largest_first_.size();)
        work_on(phase, *largest_first_[next], worker);
      for (const PartWork* part : largest_first_) work_on(phase, *part, worker);
      if (batcher) batcher->flush();
      meeting->barrier.meet(size, [&] { end_phase(&phase); });
    }
  };
  begin_phase(*phases.begin());
  meeting->phase_start = Clock::now();
  workers::Pool pool(means_.runtime.allowance.jobs(), work);
  means_.runtime.allowance.fit_jobs(pool);
  const auto tick = [&] {
    means_.show_progress(jobs_);
    if (means_.on_tick) means_.on_tick();
  };
  pool.run(tick, session != nullptr ? session->wal_syncer() : nullptr);

  // Tables that were done side by side share the time by their sizes.
  double weight = 0;
  for (const TableJob* job : jobs_) weight += static_cast<double>(job->weight() + 1);
  for (TableJob* job : jobs_) {
    const double share = static_cast<double>(job->weight() + 1) / weight;
    for (const auto phase : {&PhaseTimes::scan, &PhaseTimes::heap, &PhaseTimes::indexes})
      job->seconds.*phase += meeting->seconds.*phase * share;
  }
  for (const PartWork& part : workspace_.parts()) {
    if (*part.course == Course::damaged) part.job->status = TableJob::Status::damaged;
  }
}

bool Rebuild::write_some(commit::Session& session, PartWork& work, std::uint64_t pages) {
  // The ranges that were released go into the progress file, which must stay small too.
  constexpr std::uint64_t kRangesPerPage = 8;
  PartState& state = *work.state;
  const std::uint64_t most_pages = state.pages_written + pages;
  const std::uint64_t most_ranges = state.ranges_released + kRangesPerPage * pages;
  const auto goes_on = [&] {
    return state.pages_written < most_pages && state.ranges_released < most_ranges;
  };
  const auto write = [&](unsigned rank) {
    workers::Pacer pacer(means_.runtime.requests, *means_.counters, means_.throttle,
                         means_.request.page_costs);
    pacer.ignore_stops();
    commit::Batcher batcher(session, rank);
    try {
      PartWorker(means_.cluster, work, pacer).write({&batcher, &session.policy()}, true, goes_on);
    } catch (const Damage& damage) {
      throw Error(fmt::format("{} was sound when its rewrite began, and no longer is: {}",
                              work.part->relation->qualified_name(), damage.what()),
                  fmt::format("{}, block {}", work.part->path, damage.block().value_or(0)),
                  "Check the storage. If the page stays damaged, put it back from a backup.");
    }
    batcher.flush();
  };
  const Clock::time_point start = Clock::now();
  workers::run_pool(means_.runtime.allowance.jobs(), write, [&] { means_.show_progress(jobs_); });
  work.job->seconds.heap += std::chrono::duration<double>(Clock::now() - start).count();
  means_.show_progress(jobs_);
  return state.writing.is_exhausted();
}

}  // namespace pgpvac::rewrite
