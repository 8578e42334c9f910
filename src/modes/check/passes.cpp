// Tables are taken in groups, and each group in three passes: the heaps by block, the other forks
// by block, and then the checks that need a whole fork. Each pass forks a pool of its own.
#include "modes/check/passes.hpp"

#include <fmt/core.h>

#include <utility>

#include "workers/block_loop.hpp"

namespace pgpvac::check {
namespace {

// 16 GB of heap, whose notes take at most 88 MB, or 168 MB with the live roots. A larger table is a
// group by itself.
constexpr std::uint64_t kGroupBlocks = std::uint64_t{2} << 20;
constexpr std::uint64_t kLargestClaim = 4096;
// A check reads no configuration, so it takes the server's defaults.
constexpr workers::PageCosts kCosts{.read = 2};
constexpr unsigned kCostLimit = 200;

std::uint64_t pages_of(const Table& table) {
  std::uint64_t pages = table.heap.end.value;
  for (const Part& part : table.others) {
    if (part.fork != Fork::free_space_map) pages += part.end.value;
  }
  return pages;
}

class Group {
 public:
  // `blocks` is the size of all their heaps, and `before` the run's progress so far.
  Group(PartCheck& parts, std::span<const Table* const> tables, const workers::Runtime& runtime,
        std::size_t blocks, Progress before)
      : parts_(parts),
        tables_(tables),
        runtime_(runtime),
        before_(std::move(before)),
        notes_(blocks),
        leading_targets_(blocks),
        targets_(blocks),
        live_roots_(std::ranges::any_of(
                        tables, [&](const Table* table) { return parts.needs_live_roots(*table); })
                        ? blocks
                        : 0),
        throttle_(runtime.cost_delay_ms, runtime.cost_limit.value_or(kCostLimit)),
        pacer_(runtime.requests, shared_->progress, throttle_, kCosts) {
    std::size_t first = 0;
    for (const Table* table : tables) {
      const std::size_t size = table->heap.end.value;
      heaps_.push_back({notes_.span().subspan(first, size),
                        leading_targets_.span().subspan(first, size),
                        targets_.span().subspan(first, size), parts.knows_end_of(*table)});
      if (parts.needs_live_roots(*table))
        heaps_.back().live_roots = live_roots_.span().subspan(first, size);
      first += size;
    }
  }

  bool check(const TableHandler& then) {
    std::vector<Task> heaps;
    std::vector<Task> others;
    std::vector<Task> wholes;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const Table* table = tables_[i];
      parts_.begin_table(*table);
      heaps.push_back({table, &table->heap, &heaps_[i]});
      wholes.push_back(heaps.back());
      for (const Part& part : table->others) {
        if (part.fork != Fork::free_space_map) others.push_back({table, &part, &heaps_[i]});
        wholes.push_back({table, &part, &heaps_[i]});
      }
    }
    pass_by_block("checking tables", heaps, &PartCheck::check_heap_blocks);
    pass_by_block("checking indexes", others, &PartCheck::check_other_blocks);
    pass_by_fork(wholes);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (pacer_.poll()) return false;
      parts_.end_table(*tables_[i]);
      if (then) then(*tables_[i], heaps_[i]);
    }
    return true;
  }

 private:
  struct Shared {
    workers::ChunkCursor cursor;
    workers::ProgressCounters progress;
    std::atomic<const Part*> current;
  };

  unsigned jobs() const { return runtime_.allowance.jobs(); }

  void pass(const char* phase, std::uint64_t pages, const std::function<void()>& work) {
    if (pacer_.poll()) return;
    shared_->progress.begin_phase(0, phase, pages);
    const auto work_until_stopped = [&](unsigned) {
      try {
        work();
      } catch (const workers::Stopped&) {
        // The leader sees the request too.
      }
    };
    workers::run_pool(jobs(), work_until_stopped, [this] { show_progress(); });
  }

  template <typename CheckBlocks>
  void pass_by_block(const char* phase, std::span<const Task> tasks, CheckBlocks check_blocks) {
    workers::BlockNumbering blocks;
    for (const Task& task : tasks) blocks.add_fork(task.part->end);
    shared_->cursor.reset(blocks.size(),
                          std::min<std::uint64_t>(runtime_.chunk_blocks, kLargestClaim), jobs());
    pass(phase, blocks.size(), [&] {
      workers::BlockLoop(shared_->cursor, blocks).run([&](std::size_t task, BlockRange& range) {
        shared_->current = tasks[task].part;
        return std::invoke(check_blocks, parts_, tasks[task], range, pacer_);
      });
    });
  }

  // The largest first, so that the workers finish together.
  void pass_by_fork(std::vector<Task>& tasks) {
    std::ranges::stable_sort(tasks, std::greater{},
                             [](const Task& task) { return task.part->end; });
    std::uint64_t pages = 0;
    for (const Task& task : tasks) pages += task.part->end.value;
    shared_->cursor.reset(tasks.size(), 1, jobs());
    pass("checking links and maps", pages, [&] {
      shared_->cursor.for_each_claimed([&](std::size_t number) {
        const Task& task = tasks[number];
        shared_->current = task.part;
        parts_.check_whole(task, pacer_);
        shared_->progress.phase_pages_done += task.part->end.value;
        return !pacer_.poll();
      });
    });
  }

  void show_progress() const {
    const Part* part = shared_->current;
    if (!runtime_.on_progress || part == nullptr) return;
    const workers::ProgressCounters& counters = shared_->progress;
    Progress now = before_;
    now.table = fmt::format("{}.{}", part->database->name, part->relation->qualified_name());
    now.phase = counters.phase;
    now.phase_pages = counters.phase_pages;
    now.phase_pages_done = counters.phase_pages_done;
    now.run_pages_done += counters.table_pages_done;
    runtime_.on_progress(now);
  }

  PartCheck& parts_;
  std::span<const Table* const> tables_;
  const workers::Runtime& runtime_;
  Progress before_;
  workers::SharedArray<BlockNote> notes_;
  workers::SharedArray<OffsetNumber> leading_targets_;
  workers::SharedArray<OffsetSet> targets_;
  workers::SharedArray<OffsetSet> live_roots_;
  std::vector<HeapNotes> heaps_;
  workers::Shared<Shared> shared_;
  workers::Throttle throttle_;
  workers::Pacer pacer_;
};

}  // namespace

bool check_tables(PartCheck& parts, std::span<const Table* const> tables,
                  const workers::Runtime& runtime, const TableHandler& then) {
  Progress progress{.tables = tables.size()};
  for (const Table* table : tables) progress.run_pages += pages_of(*table);
  while (!tables.empty()) {
    std::size_t count = 1;
    std::uint64_t blocks = tables.front()->heap.end.value;
    while (count < tables.size() && blocks + tables[count]->heap.end.value <= kGroupBlocks) {
      blocks += tables[count++]->heap.end.value;
    }
    if (!Group(parts, tables.first(count), runtime, blocks, progress).check(then)) return false;
    for (const Table* table : tables.first(count)) progress.run_pages_done += pages_of(*table);
    progress.tables_done += count;
    tables = tables.subspan(count);
  }
  return true;
}

}  // namespace pgpvac::check
