#include "modes/export/engine.hpp"

#include <algorithm>

#include "workers/block_loop.hpp"

namespace pgpvac::row_export {
namespace {

// A larger one is worth a pool, and an index that is built once.
constexpr std::uint32_t kMostBlocksOfSmallToast = 512;

// A task is to give about a megabyte of text. Out-of-line values count for more than their pages,
// as most of them are compressed.
std::uint32_t blocks_per_task(const TableJob& job) {
  constexpr std::uint64_t kBlocks = 128;
  constexpr std::uint64_t kExpansion = 2;
  const std::uint64_t heap = job.heap.blocks.size() + std::uint64_t{1};
  const std::uint64_t toast = job.toast ? job.toast->blocks.size() : 0;
  return static_cast<std::uint32_t>(
      std::max<std::uint64_t>(1, kBlocks * heap / (heap + kExpansion * toast)));
}

// An empty table has one too, which makes its file.
std::uint32_t tasks_in(const TableJob& job) {
  return static_cast<std::uint32_t>(
      std::max<std::uint64_t>(1, divide_up(job.heap.blocks.size(), blocks_per_task(job))));
}

BlockRange blocks_of_task(const TableJob& job, std::uint32_t task) {
  const std::uint32_t size = blocks_per_task(job);
  const BlockNumber first = job.heap.blocks.first + task * size;
  return {first, first + std::min(size, job.heap.blocks.end - first)};
}

}  // namespace

Engine::Engine(const Means& means, std::span<const TableJob> all)
    : means_(means), tables_(all.size()) {
  for (const TableJob& job : all) pages_ += job.heap.blocks.size();
}

std::vector<Tally> Engine::run(std::span<const TableJob* const> jobs, deep::Search* search) {
  const workers::SharedArray<TableProgress> progress(jobs.size());
  std::vector<Entry> side_by_side;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Entry entry{jobs[i], &progress[i], {search, i}};
    const std::optional<storage::SurvivingFork>& toast = jobs[i]->toast;
    if (search != nullptr && toast) {
      // Any of its rows may need pruned chunks, and only this process can search for them.
      counters_->tasks_claimed = 0;
      run_tasks({&entry, 1}, nullptr);
    } else if (toast && toast->blocks.size() > kMostBlocksOfSmallToast) {
      ChunkIndex chunks(*toast);
      run_in_pool({&entry, 1}, &chunks);
    } else {
      side_by_side.push_back({entry.job, entry.progress});
    }
  }
  run_in_pool(side_by_side, nullptr);

  std::vector<Tally> tallies;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (search != nullptr) {
      TableOutput output = make_output();
      TableScan(means_, *jobs[i], progress[i], output, nullptr, {search, i})
          .write_pruned_rows(tasks_in(*jobs[i]));
    }
    tallies.push_back(progress[i].tally);
  }
  return tallies;
}

void Engine::run_in_pool(std::span<const Entry> entries, ChunkIndex* chunks) {
  std::uint64_t tasks = 0;
  for (const Entry& entry : entries) tasks += tasks_in(*entry.job);
  if (tasks == 0) return;
  counters_->tasks_claimed = 0;
  workers::run_pool(
      static_cast<unsigned>(std::min<std::uint64_t>(means_.runtime.allowance.jobs(), tasks)),
      [&](unsigned) {
        try {
          run_tasks(entries, chunks);
        } catch (const workers::Stopped&) {
          counters_->turn_passed.notify_all();  // others may be waiting for this worker's task
        }
      },
      [this] {
        means_.runtime.requests.poll();
        show_progress();
      });
  if (means_.runtime.requests.stopping()) throw workers::Stopped();
}

void Engine::run_tasks(std::span<const Entry> entries, ChunkIndex* chunks) {
  workers::BlockNumbering tasks;
  for (const Entry& entry : entries) tasks.add_fork({tasks_in(*entry.job)});
  TableOutput output = make_output();
  std::optional<TableScan> scan;
  for (std::uint64_t number = 0; (number = counters_->tasks_claimed++) < tasks.size();) {
    const std::size_t table = tasks.fork_of(number);
    const auto [job, progress, deep] = entries[table];
    const auto task = static_cast<std::uint32_t>(number - tasks.first_of(table));
    const BlockRange blocks = blocks_of_task(*job, task);
    counters_->current_job = job;
    counters_->current_pages_done = blocks.first - job->heap.blocks.first;
    if (!workers::is_worker()) poll();

    if (!scan || &scan->job() != job) scan.emplace(means_, *job, *progress, output, chunks, deep);
    scan->write_blocks(task, blocks);
    counters_->pages_done += blocks.size();
    if (blocks.end == job->heap.blocks.end) ++counters_->tables_done;
  }
}

TableOutput Engine::make_output() {
  using enum TableOutput::Form;
  return {means_.request.is_salvage() ? salvage : numbered, means_.destination,
          counters_->turn_passed, means_.runtime.requests};
}

void Engine::poll() {
  means_.runtime.requests.throw_if_stopping();
  const auto now = std::chrono::steady_clock::now();
  if (now < next_tick_) return;
  next_tick_ = now + std::chrono::milliseconds(100);
  show_progress();
}

void Engine::show_progress() const {
  const TableJob* job = counters_->current_job;
  if (job == nullptr || !means_.runtime.on_progress) return;
  means_.runtime.on_progress(
      {.table = job->database.empty() ? job->relation : job->database + '.' + job->relation,
       .phase = means_.request.is_salvage() ? "salvaging" : "exporting",
       .phase_pages_done = counters_->current_pages_done,
       .phase_pages = job->heap.blocks.size(),
       .tables_done = counters_->tables_done,
       .tables = tables_,
       .run_pages_done = counters_->pages_done,
       .run_pages = pages_});
}

}  // namespace pgpvac::row_export
