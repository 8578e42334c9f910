// Tables are taken in batches, and each batch in three passes: the heaps by block, the other forks
// by block, and then the checks that need a whole fork. The blocks of a pass are numbered through
// all its forks, so one cursor splits large ones and spreads small ones.
#include "modes/check/check.hpp"

#include <fmt/core.h>

#include <utility>

#include "modes/check/indexes.hpp"
#include "modes/check/lost_pages.hpp"
#include "modes/check/maps.hpp"
#include "workers/chunk_cursor.hpp"
#include "workers/pool.hpp"
#include "workers/throttle.hpp"

namespace pgpvac::check {
namespace {

// 16 GB of heap, whose notes take at most 88 MB. A larger table is a batch by itself.
constexpr std::uint64_t kBatchBlocks = std::uint64_t{2} << 20;
constexpr std::uint64_t kLargestClaim = 4096;
// The server's defaults.
constexpr unsigned kPageCost = 2;
constexpr unsigned kCostLimit = 200;

struct Task {
  const Table* table;
  const Part* part;
  const HeapNotes* heap;
  std::uint64_t first = 0;  // in its pass's numbering
};

std::uint64_t pages_of(const Table& table) {
  std::uint64_t pages = table.heap.end.value;
  for (const Part& part : table.others) {
    if (part.fork != Fork::free_space_map) pages += part.end.value;
  }
  return pages;
}

class Batch {
 public:
  // `before` is the run's progress so far.
  Batch(const Run& run, std::span<const Table* const> tables, std::size_t blocks, Progress before)
      : run_(run),
        subject_(run.subject),
        tables_(tables),
        before_(std::move(before)),
        notes_(blocks),
        leading_targets_(blocks),
        targets_(blocks),
        throttle_(run.options.cost_delay_ms, run.options.cost_limit.value_or(kCostLimit)) {
    std::size_t first = 0;
    for (const Table* table : tables) {
      const std::size_t size = table->heap.end.value;
      heaps_.push_back({notes_.span().subspan(first, size),
                        leading_targets_.span().subspan(first, size),
                        targets_.span().subspan(first, size),
                        table->heap.complete && !subject_.unreplayed_from});
      first += size;
    }
  }

  bool check(const TableHandler& then) {
    std::vector<Task> heaps;
    std::vector<Task> others;
    std::vector<Task> wholes;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const Table* table = tables_[i];
      if (table->bad_horizon) mendable(table->heap, *table->bad_horizon);
      heaps.push_back({table, &table->heap, &heaps_[i]});
      wholes.push_back(heaps.back());
      for (const Part& part : table->others) {
        run_.plan.tally(part).entries_into_zeros = run_.plan.tally(part).entries_past_end = 0;
        if (part.fork != Fork::free_space_map) others.push_back({table, &part, &heaps_[i]});
        wholes.push_back({table, &part, &heaps_[i]});
      }
    }
    pass_by_block("checking tables", heaps, &Batch::check_heap_blocks);
    pass_by_block("checking indexes", others, &Batch::check_other_blocks);
    pass_by_fork(wholes);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (run_.requests.poll()) return false;
      run_.plan.tally(tables_[i]->heap).finished = true;
      if (then) then(*tables_[i], heaps_[i]);
    }
    return true;
  }

 private:
  struct State {
    workers::ChunkCursor cursor;
    std::atomic<const Part*> current;
    std::atomic<std::uint64_t> phase_pages;
    std::atomic<std::uint64_t> pages;
  };

  void lasting(const Part& part, const Damage& damage) const {
    run_.plan.tally(part).broken = true;
    report(run_.lasting, part, damage);
  }

  void mendable(const Part& part, const Damage& damage, std::uint64_t count = 1) const {
    run_.plan.tally(part).mendable = true;
    run_.plan.tally(part).without_loss = true;
    report(run_.mendable, part, damage, false, count);
  }

  void mendable(const Part& heap, BlockNumber block, const Flaw& flaw) const {
    run_.plan.tally(heap).mendable = true;
    const Damage damage = flaw.damage.in_block(block.value);
    if (flaw.remedy != Remedy::discard) run_.plan.tally(heap).without_loss = true;
    run_.mendable.add(heap.database->name, heap.relation->qualified_name(), damage, false,
                      flaw.count(), flaw.advice());
  }

  void pass(const char* phase, std::uint64_t pages,
            const std::function<void(workers::Chunk)>& work) {
    if (run_.requests.poll()) return;
    state_->phase_pages = 0;
    const auto claim_all = [&](unsigned) {
      try {
        for (workers::Chunk chunk;
             !run_.requests.poll() && !(chunk = state_->cursor.claim()).empty();)
          work(chunk);
      } catch (const workers::Stopped&) {
        // The leader sees the request too.
      }
    };
    workers::run_pool(run_.jobs, claim_all, [&] {
      const Part* part = state_->current;
      if (!run_.on_progress || part == nullptr) return;
      Progress now = before_;
      now.table = fmt::format("{}.{}", part->database->name, part->relation->qualified_name());
      now.phase = phase;
      now.phase_pages = pages;
      now.phase_pages_done = state_->phase_pages;
      now.run_pages_done += state_->pages;
      run_.on_progress(now);
    });
  }

  void pass_by_block(const char* phase, std::vector<Task>& tasks,
                     void (Batch::*work)(const Task&, BlockRange)) {
    std::erase_if(tasks, [](const Task& task) { return task.part->end.value == 0; });
    std::uint64_t blocks = 0;
    for (Task& task : tasks) task.first = std::exchange(blocks, blocks + task.part->end.value);
    state_->cursor.reset(blocks, std::min<std::uint64_t>(run_.options.chunk_blocks, kLargestClaim),
                         run_.jobs);
    pass(phase, blocks, [&](workers::Chunk chunk) {
      auto task = std::ranges::upper_bound(tasks, chunk.first, {}, &Task::first) - 1;
      for (; task != tasks.end() && task->first < chunk.end; ++task) {
        const auto place = [&](std::uint64_t number) {
          return BlockNumber{static_cast<std::uint32_t>(
              std::clamp(number, task->first, task->first + task->part->end.value) - task->first)};
        };
        (this->*work)(*task, {place(chunk.first), place(chunk.end)});
      }
    });
  }

  // The largest first, so that the workers finish together.
  void pass_by_fork(std::vector<Task>& tasks) {
    std::ranges::stable_sort(tasks, std::greater{},
                             [](const Task& task) { return task.part->end; });
    std::uint64_t pages = 0;
    for (const Task& task : tasks) pages += task.part->end.value;
    state_->cursor.reset(tasks.size(), 1, run_.jobs);
    pass("checking links and maps", pages, [&](workers::Chunk chunk) {
      const Task& task = tasks[chunk.first];
      state_->current = task.part;
      check_whole(task);
      state_->phase_pages += task.part->end.value;
    });
  }

  template <typename Visit>
  void for_each_page(const Part& part, BlockRange range, Visit visit) {
    state_->current = &part;
    workers::note_mapped_file(part.path);
    storage::ForkReader reader(part.path, part.end);
    while (!range.empty() && !run_.requests.poll()) {
      const storage::PageRun pages = reader.scan(range);
      for (; range.first < pages.blocks.end; ++range.first) visit(range.first, pages[range.first]);
      run_.plan.tally(part).pages_read += pages.blocks.size();
      state_->phase_pages += pages.blocks.size();
      state_->pages += pages.blocks.size();
      if (throttle_.charge(kPageCost * pages.blocks.size())) {
        throttle_.pay([this] { return !run_.requests.poll(); });
      }
    }
  }

  void check_heap_blocks(const Task& task, BlockRange range) {
    HeapPageCheck pages(subject_, *task.table);
    PartTally& tally = run_.plan.tally(*task.part);
    std::uint64_t sound_rows = 0;
    for_each_page(*task.part, range, [&](BlockNumber block, PageView page) {
      const PageFindings& found = pages.check(block, page);
      task.heap->record(block, found);
      const OffsetSet misfits = found.misfits();
      sound_rows += (found.visible - misfits).size();
      if (found.flaws.empty()) return;
      tally.misfit_rows += misfits.size();
      if ((found.notes & block_note::kLogGap) != 0) tally.log_gap = true;
      for (const Flaw& flaw : found.flaws) mendable(*task.part, block, flaw);
    });
    tally.sound_rows += sound_rows;
  }

  void check_other_blocks(const Task& task, BlockRange range) {
    const Part& part = *task.part;
    DanglingEntries* dangling = nullptr;
    if (part.method() != nullptr) {
      if (!dangling_ || &dangling_->index() != &part) dangling_.emplace(subject_, part, *task.heap);
      dangling = &*dangling_;
    }
    for_each_page(part, range, [&](BlockNumber block, PageView page) {
      try {
        verify_page(page, block, subject_.checksums());
        if (dangling == nullptr) return;
        const DanglingOnPage& found = dangling->on_page(block, page);
        if (subject_.is_recent(page)) {
          run_.plan.tally(part).recent = true;
        } else if (task.table->held_by == nullptr) {
          count_dangling(task, block, found);
        }
      } catch (const Damage& damage) {
        lasting(part, damage.in_block(block.value));
      }
    });
  }

  // What the entries without a page mean is decided once all indexes have been read.
  void count_dangling(const Task& task, BlockNumber block, const DanglingOnPage& found) const {
    const Part& index = *task.part;
    if (!found.inside.empty())
      mendable(index, dangling_damage(block, found.inside.front(), *task.heap),
               found.inside.size());
    if (found.into_zeros.empty() && found.past_end.empty()) return;
    run_.plan.tally(index).entries_into_zeros += found.into_zeros.size();
    run_.plan.tally(index).entries_past_end += found.past_end.size();
    for (const index::Entry& entry : found.into_zeros)
      std::atomic_ref(task.heap->notes[entry.heap_tid.block.value]) |= block_note::kLost;
  }

  void check_whole(const Task& task) const {
    const Part& part = *task.part;
    const PartTally& tally = run_.plan.tally(part);
    const MapVisitor on_map{[&](const Damage& damage) { mendable(part, damage); }};
    if (&part == &task.table->heap) {
      check_table_as_a_whole(task, on_map);
    } else if (part.fork == Fork::free_space_map) {
      check_free_space_map(subject_, part, on_map);
    } else if (part.method() != nullptr && part.complete && !tally.broken && !tally.recent) {
      check_structure(subject_, part, [&](const Damage& damage) { lasting(part, damage); });
    }
  }

  void check_table_as_a_whole(const Task& task, const MapVisitor& on_map) const {
    const Table& table = *task.table;
    PartTally& tally = run_.plan.tally(table.heap);
    const Losses losses = find_lost_pages(subject_, run_.plan, table, *task.heap);
    for (const std::optional<heap::LostPages>& lost : {losses.zeroed, losses.cut_off}) {
      if (!lost) continue;
      tally.mendable = true;
      report(run_.mendable, table.heap, lost->damage(), false, lost->count());
    }
    for (const Part& index : table.others) {
      const std::uint64_t past_end = run_.plan.tally(index).entries_past_end;
      if (losses.cut_off || past_end == 0) continue;
      mendable(index, {ProblemCode::index_entry_dangling, "an entry leads past the table's end"},
               past_end);
    }
    HeapNotes heap = *task.heap;
    heap.end_is_certain &= !losses.cut_off;
    check_visibility_map(subject_, table, heap, on_map);
    tally.lacks_map = !table.visibility.exists && heap.any(block_note::kFlaggedVisible);
    if (heap.any(block_note::kHasExternal)) check_toast(task);
  }

  void check_toast(const Task& task) const {
    const std::optional<catalog::ToastIndex> toast = index_toast(subject_, *task.table);
    if (!toast) return;
    HeapPageCheck pages(subject_, *task.table, &*toast);
    storage::ForkReader reader(task.part->path, task.part->end);
    Page page;
    for (BlockNumber block; block < task.part->end && !run_.requests.poll(); ++block) {
      BlockNote& note = task.heap->notes[block.value];
      if ((note & block_note::kHasExternal) == 0) continue;
      reader.read(block, page);
      for (const Flaw& flaw : pages.check(block, page.view()).flaws) {
        if (flaw.damage.code() != ProblemCode::toast_value) continue;
        note |= block_note::kFlawed | block_note::kUndecided;
        run_.plan.tally(*task.part).rows_without_chunks += flaw.count();
        mendable(*task.part, block, flaw);
      }
    }
  }

  const Run& run_;
  const Subject& subject_;
  std::span<const Table* const> tables_;
  Progress before_;
  workers::SharedArray<BlockNote> notes_;
  workers::SharedArray<OffsetNumber> leading_targets_;
  workers::SharedArray<OffsetSet> targets_;
  std::vector<HeapNotes> heaps_;
  std::optional<DanglingEntries> dangling_;  // a worker keeps it from one claim to the next
  workers::Shared<State> state_;
  workers::Throttle throttle_;
};

}  // namespace

bool check_tables(const Run& run, std::span<const Table* const> tables, const TableHandler& then) {
  Progress progress{.tables = tables.size()};
  for (const Table* table : tables) progress.run_pages += pages_of(*table);
  while (!tables.empty()) {
    std::size_t count = 1;
    std::uint64_t blocks = tables.front()->heap.end.value;
    while (count < tables.size() && blocks + tables[count]->heap.end.value <= kBatchBlocks) {
      blocks += tables[count++]->heap.end.value;
    }
    if (!Batch(run, tables.first(count), blocks, progress).check(then)) return false;
    for (const Table* table : tables.first(count)) progress.run_pages_done += pages_of(*table);
    progress.tables_done += count;
    tables = tables.subspan(count);
  }
  return true;
}

bool check_all(const Run& run) {
  std::vector<const Table*> tables;
  for (const Table& table : run.plan.tables) tables.push_back(&table);
  return check_tables(run, tables);
}

}  // namespace pgpvac::check
