#include "modes/vacuum/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.hpp"
#include "modes/vacuum/table_time.hpp"
#include "modes/vacuum/table_vacuum.hpp"

namespace pgpvac::vacuum {
namespace {

// Below this many pages, meeting at barriers costs more than sharing the work gains.
constexpr std::uint64_t kSmallTableWeight = 1024;

// Beside the tree: a worker's usual memory, and what grows with the largest table. That is two
// bytes for each heap block, and what unlinking an index's pages notes about each of its blocks.
std::uint64_t working_memory(const Plan& plan) {
  constexpr std::uint64_t kBytesPerIndexBlock = 32;
  std::uint64_t most = 0;
  for (const TableJob& job : plan.tables) {
    most = std::max(
        most, std::uint64_t{2} * job.end.value + kBytesPerIndexBlock * job.index_blocks.size());
  }
  return kWorkingMemoryBytes + most;
}

Progress totals_of(const Plan& plan) {
  Progress totals;
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    totals.tables += plan.counts(job) ? 1 : 0;
    totals.run_pages += job.weight();
  }
  return totals;
}

}  // namespace

Scheduler::Scheduler(const cluster::Cluster& cluster, const Plan& plan, workers::Runtime& runtime,
                     commit::Session& session, const Tallies& tallies,
                     workers::ProblemLog& problems)
    : cluster_(cluster),
      plan_(plan),
      runtime_(runtime),
      session_(session),
      tallies_(tallies),
      problems_(problems),
      steps_(schedule(plan, runtime.chunk_blocks)),
      claimed_(steps_.size()),
      throttle_(runtime.cost_delay_ms, runtime.cost_limit.value_or(plan.costs.limit)) {}

void Scheduler::run(const std::function<void()>& begin) {
  const std::uint64_t tree_bytes = runtime_.allowance.fit_tree_memory(working_memory(plan_));
  if (steps_.empty()) return begin();
  const Mapping tree_memory = Mapping::shared_memory(tree_bytes);
  Team everyone = make_team(tree_memory.bytes(), true);
  add_shadows(everyone);
  workers::Pool pool(session_.policy().workers, [&](unsigned rank, unsigned size) {
    everyone.size = size;
    work(rank, everyone, tree_memory.bytes());
  });
  runtime_.allowance.fit_jobs(pool);
  begin();

  const Progress totals = totals_of(plan_);
  bool has_ticked = false;
  const auto tick = [&] {
    has_ticked = true;
    show_progress(totals);
    const TableJob& job = plan_.tables[progress_->table];
    if (!job.skipped && !runtime_.requests.stopping()) session_.write_back(job.path);
  };
  const double seconds = runtime_.requests.seconds_left();
  pool.run(tick, session_.wal_syncer());
  if (runtime_.requests.has_time_limit()) {
    std::ranges::move(find_shortfalls(plan_, tallies_, fastest_pace(), seconds),
                      std::back_inserter(runtime_.shortfalls));
  }
  // The last sync can take long, and nothing ticks during it.
  progress_->begin_phase(progress_->table, "finishing", 0);
  if (has_ticked) show_progress(totals);
}

std::vector<Scheduler::Step> Scheduler::schedule(const Plan& plan, std::uint32_t chunk_blocks) {
  // A small --chunk-blocks asks for small tables to be shared as well.
  const std::uint64_t most_alone = std::min<std::uint64_t>(kSmallTableWeight, chunk_blocks);
  std::vector<Step> steps;
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    const bool together = job.weight() > most_alone;
    if (together || steps.empty() || steps.back().together) steps.push_back({together});
    steps.back().tables.push_back(&job);
  }
  return steps;
}

// With room for the largest table of its kind of step.
Team Scheduler::make_team(MutableBytes tree_memory, bool together) const {
  std::size_t heap_blocks = 0;
  std::size_t index_blocks = 0;
  for (const Step& step : steps_) {
    if (step.together != together) continue;
    for (const TableJob* job : step.tables) {
      heap_blocks = std::max<std::size_t>(heap_blocks, job->end.value);
      index_blocks = std::max(index_blocks, job->index_blocks.size());
    }
  }
  return {tree_memory, heap_blocks, index_blocks};
}

// Small tables are left to the journal, where many of them share a sync.
void Scheduler::add_shadows(Team& everyone) const {
  constexpr std::uint32_t kShortestShadow = 256;
  std::size_t blocks = 0;
  std::size_t forks = 1;
  for (const Step& step : steps_) {
    const TableJob& job = *step.tables.front();
    if (!step.together || job.logged()) continue;
    blocks = std::max({blocks, std::size_t{job.end.value}, job.index_blocks.size()});
    forks = std::max(forks, job.indexes.size());
  }
  if (blocks > 0 && commit::Shadows::serve(session_)) {
    everyone.shadows.emplace(session_, blocks, forks,
                             std::min(kShortestShadow, runtime_.chunk_blocks));
  }
}

// The whole life of one worker.
void Scheduler::work(unsigned rank, Team& everyone, MutableBytes tree_memory) {
  commit::Batcher batcher(session_, rank);
  workers::Pacer pacer(runtime_.requests, *progress_, throttle_, plan_.costs.pages,
                       [&] { batcher.poll(); });
  cluster_.transactions.while_searching([&] {
    // A page cannot be paused halfway, so only a stop of the whole run ends the search.
    if (pacer.poll() && runtime_.requests.stopping()) throw workers::Stopped();
  });
  const auto vacuum = [&](const TableJob& job, Team& team, unsigned rank_in_team) {
    using workers::Failsafe;
    pacer.set_failsafe(job.settings.failsafe ? Failsafe::on : Failsafe::on_request);
    TableAccess table(cluster_, job, batcher, pacer, problems_,
                      team.shadows && !job.logged() ? &*team.shadows : nullptr);
    const TableProgress progress{*progress_, plan_.counts(job)};
    const TableTiming timing{job.settings.failsafe ? workers::Pace{} : fastest_pace(),
                             &job == steps_.back().tables.back()};
    return vacuum_table(table, {team, rank_in_team, runtime_.chunk_blocks}, tallies_, progress,
                        timing);
  };

  // Those who work alone divide the tree's memory, so that the limit holds for all together. With
  // too little of it, some workers leave the small tables to the others.
  const std::size_t shares =
      std::min<std::size_t>(everyone.size, tree_memory.size() / kMinMemoryBytes);
  const std::size_t share = tree_memory.size() / shares / 64 * 64;
  std::optional<Team> alone;
  if (rank < shares) alone.emplace(make_team(tree_memory.subspan(rank * share, share), false));

  for (std::size_t number = 0; number < steps_.size(); ++number) {
    const Step& step = steps_[number];
    if (step.together) {
      if (!vacuum(*step.tables.front(), everyone, rank)) break;
      continue;
    }
    // After a stop this worker still goes on to the next large table, where the others wait for it.
    for (std::size_t next = 0; alone && (next = claimed_[number]++) < step.tables.size();) {
      if (!vacuum(*step.tables[next], *alone, 0)) break;
    }
  }
  batcher.flush();
}

void Scheduler::show_progress(Progress totals) const {
  if (!runtime_.on_progress) return;
  const workers::ProgressCounters& counters = *progress_;
  const TableJob& job = plan_.tables[counters.table];
  const char* phase = counters.phase;
  totals.table = fmt::format("{}.{}", job.database->name, job.relation->qualified_name());
  totals.phase = phase != nullptr ? phase : "starting";
  totals.phase_pages = counters.phase_pages;
  totals.phase_pages_done = std::min(counters.phase_pages_done.load(), totals.phase_pages);
  totals.tables_done = counters.tables_done;
  totals.run_pages_done = std::min(
      counters.pages_of_tables_done + std::min(counters.table_pages_done.load(), job.weight()),
      totals.run_pages);
  runtime_.on_progress(totals);
}

}  // namespace pgpvac::vacuum
