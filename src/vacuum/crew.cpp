#include "vacuum/crew.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vacuum/table_vacuum.hpp"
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
  Crew(Run& run, unsigned jobs)
      : run_(run),
        tree_memory_(Mapping::shared_memory(run.options.memory_bytes)),
        // Those who work alone divide the tree's memory, so that the limit holds for all together.
        soloists_(static_cast<unsigned>(
            std::min<std::uint64_t>(jobs, run.options.memory_bytes / kMinMemoryBytes))),
        steps_(schedule(run)),
        claimed_(steps_.size()),
        team_(workspace(jobs, tree_memory_.bytes(), true)) {}

  void work(unsigned rank) {
    commit::PageWriter writer(run_.session, rank);
    FolderShortcut shortcut;
    const std::size_t share = tree_memory_.bytes().size() / soloists_ / 64 * 64;
    std::optional<Workspace> own;
    if (rank < soloists_)
      own.emplace(workspace(1, tree_memory_.bytes().subspan(rank * share, share), false));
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
    writer.settle();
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

  Workspace workspace(unsigned size, MutableBytes tree_memory, bool together) const {
    std::size_t heap_blocks = 0;
    std::size_t index_blocks = 0;
    for (const Step& step : steps_) {
      if (step.together != together) continue;
      for (const TableJob* job : step.tables) {
        heap_blocks = std::max<std::size_t>(heap_blocks, job->end.value);
        index_blocks = std::max(index_blocks, job->index_blocks);
      }
    }
    return {size, tree_memory, heap_blocks, index_blocks};
  }

  Run& run_;
  Mapping tree_memory_;
  unsigned soloists_;
  std::vector<Step> steps_;
  workers::SharedArray<std::atomic<std::size_t>> claimed_;  // tables of each step
  Workspace team_;
};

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

void run_crew(Run& run, unsigned jobs, const ProgressCallback& on_progress) {
  Progress totals;
  for (const TableJob& job : run.plan.tables) {
    if (job.skipped) continue;
    totals.tables += run.plan.counts(job) ? 1 : 0;
    totals.run_pages += job.weight();
  }
  if (std::ranges::all_of(run.plan.tables, &TableJob::skipped)) return;
  Crew crew(run, jobs);
  bool shown = false;
  workers::run_pool(
      jobs, [&](unsigned rank) { crew.work(rank); },
      [&] {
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
