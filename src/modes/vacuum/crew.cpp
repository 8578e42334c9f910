#include "modes/vacuum/crew.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.hpp"
#include "modes/vacuum/table_vacuum.hpp"
#include "workers/allowance.hpp"
#include "workers/pool.hpp"

namespace pgpvac::vacuum {
namespace {

// Below this many pages, meeting at barriers costs more than sharing the work gains.
constexpr std::uint64_t kSmallTableWeight = 1024;

// One large table, or the small ones between two large ones.
struct Step {
  bool together = false;
  std::vector<const TableJob*> tables;
};

class Crew {
 public:
  Crew(Run& run, std::uint64_t tree_bytes)
      : run_(run),
        tree_memory_(Mapping::shared_memory(tree_bytes)),
        steps_(schedule(run)),
        claimed_(steps_.size()),
        team_(workspace(tree_memory_.bytes(), true)) {}

  void work(unsigned rank, unsigned jobs) {
    team_.size = jobs;
    commit::Batcher writer(run_.session, rank);
    FolderShortcut shortcut;
    // Those who work alone divide the tree's memory, so that the limit holds for all together.
    const MutableBytes memory = tree_memory_.bytes();
    const std::size_t soloists = std::min<std::size_t>(jobs, memory.size() / kMinMemoryBytes);
    const std::size_t share = memory.size() / soloists / 64 * 64;
    std::optional<Workspace> own;
    if (rank < soloists) own.emplace(workspace(memory.subspan(rank * share, share), false));
    for (std::size_t number = 0; number < steps_.size(); ++number) {
      const Step& step = steps_[number];
      if (step.together) {
        const TableJob& job = *step.tables.front();
        if (!vacuum_table({run_, writer, shortcut, job, team_, rank < job.settings.most_workers}))
          break;
        continue;
      }
      for (std::size_t next = 0; own && (next = claimed_[number]++) < step.tables.size();) {
        if (!vacuum_table({run_, writer, shortcut, *step.tables[next], *own, true})) break;
      }
    }
    writer.flush();
  }

 private:
  static std::vector<Step> schedule(const Run& run) {
    // A small --chunk-blocks asks for small tables to be shared as well.
    const std::uint64_t most_alone =
        std::min<std::uint64_t>(kSmallTableWeight, run.options.chunk_blocks);
    std::vector<Step> steps;
    for (const TableJob& job : run.plan.tables) {
      if (job.skipped) continue;
      const bool together = job.weight() > most_alone;
      if (together || steps.empty() || steps.back().together) steps.push_back({together});
      steps.back().tables.push_back(&job);
    }
    return steps;
  }

  Workspace workspace(MutableBytes tree_memory, bool together) const {
    std::size_t heap_blocks = 0;
    std::size_t index_blocks = 0;
    for (const Step& step : steps_) {
      if (step.together != together) continue;
      for (const TableJob* job : step.tables) {
        heap_blocks = std::max<std::size_t>(heap_blocks, job->end.value);
        index_blocks = std::max(index_blocks, job->index_blocks);
      }
    }
    return {1, tree_memory, heap_blocks, index_blocks};
  }

  Run& run_;
  Mapping tree_memory_;
  std::vector<Step> steps_;
  workers::SharedArray<std::atomic<std::size_t>> claimed_;  // tables of each step
  Workspace team_;
};

// Beside the tree: a worker's usual memory, and what grows with the largest table. That is two
// bytes for each heap block, and what unlinking an index's pages notes about each of its blocks.
std::uint64_t working_memory(const Plan& plan) {
  constexpr std::uint64_t kBytesPerIndexBlock = 32;
  std::uint64_t most = 0;
  for (const TableJob& job : plan.tables)
    most =
        std::max(most, std::uint64_t{2} * job.end.value + kBytesPerIndexBlock * job.index_blocks);
  return kWorkingMemoryBytes + most;
}

Progress snapshot(const Run& run, Progress totals) {
  const workers::ProgressCounters& counters = *run.progress;
  const TableJob& job = run.plan.tables[counters.table];
  const char* phase = counters.phase;
  totals.table = fmt::format("{}.{}", job.database->name, job.relation->qualified_name());
  totals.phase = phase != nullptr ? phase : "starting";
  totals.phase_pages = counters.phase_pages;
  totals.phase_pages_done = std::min(counters.phase_pages_done.load(), totals.phase_pages);
  totals.tables_done = counters.tables_done;
  totals.run_pages_done = std::min(
      counters.pages_of_tables_done + std::min(counters.table_pages_done.load(), job.weight()),
      totals.run_pages);
  return totals;
}

}  // namespace

void run_crew(Run& run, const std::function<void()>& begin, const ProgressCallback& on_progress,
              Report& report) {
  Progress totals;
  for (const TableJob& job : run.plan.tables) {
    if (job.skipped) continue;
    totals.tables += run.plan.counts(job) ? 1 : 0;
    totals.run_pages += job.weight();
  }
  const std::uint64_t tree_bytes =
      workers::fit_tree_memory(run.options.memory_bytes, working_memory(run.plan), report);
  if (std::ranges::all_of(run.plan.tables, &TableJob::skipped)) return begin();
  Crew crew(run, tree_bytes);
  workers::Pool pool(run.session.policy().workers,
                     [&](unsigned rank, unsigned jobs) { crew.work(rank, jobs); });
  workers::fit_jobs(pool, report);
  begin();
  bool shown = false;
  pool.run([&] {
    shown = static_cast<bool>(on_progress);
    if (shown) on_progress(snapshot(run, totals));
    const TableJob& job = run.plan.tables[run.progress->table];
    if (!job.skipped && !run.requests.stopping()) run.session.write_back(job.path);
  });
  // The last sync can take long, and nothing ticks during it.
  run.progress->begin_phase(run.progress->table, "finishing", 0);
  if (shown) on_progress(snapshot(run, totals));
}

}  // namespace pgpvac::vacuum
