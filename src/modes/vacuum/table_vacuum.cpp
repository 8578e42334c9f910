#include "modes/vacuum/table_vacuum.hpp"

#include <chrono>

#include "modes/vacuum/heap_pass.hpp"
#include "modes/vacuum/index_pass.hpp"
#include "modes/vacuum/table_ends.hpp"

namespace pgpvac::vacuum {
namespace {

class TableVacuum {
 public:
  explicit TableVacuum(const Assignment& work)
      : work_(work), job_(work.job), state_(work.state()), tally_(work.tally()), heap_(work) {}

  bool run() {
    meet([&] { open(); });
    if (state_.stopped) return false;
    if (state_.scans_eagerly) {
      heap_.scan_eagerly();
      meet([&] { begin_scan(); });
    }
    // The state is rewritten at the next barrier, which this worker has not reached yet.
    do {
      heap_.scan();
      meet([&] { after_scan(); });
      if (state_.sweeps) clean_indexes();
      if (state_.reaps) {
        heap_.reap(state_.frees_pointers ? heap::DeadPointers::free : heap::DeadPointers::keep);
      }
      meet([&] { after_reap(); });
    } while (!state_.scan_complete && !state_.stopped);
    return !state_.stopped;
  }

 private:
  // Others go on to read what this worker wrote, and to log what must come after it.
  template <typename Step>
  void meet(Step alone) {
    if (work_.space.size > 1) work_.writer.flush();
    state_.barrier.meet(work_.space.size, alone);
  }

  void end_phase(double PhaseTimes::*phase) {
    const std::int64_t now =
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    if (phase != nullptr)
      tally_.seconds.*phase += static_cast<double>(now - state_.phase_start) / 1e9;
    state_.phase_start = now;
  }

  void begin_pass(const char* name, std::uint64_t blocks) {
    state_.pass_cursor.reset(blocks, work_.run.options.chunk_blocks, work_.active_workers());
    work_.run.progress->begin_phase(job_.number, name, blocks);
  }

  void begin_scan() {
    work_.run.progress->begin_phase(job_.number, "scanning", job_.end.value);
    work_.run.progress->phase_pages_done = state_.heap_cursor.position();
  }

  void open() {
    state_.stopped = work_.poll();
    if (state_.stopped) return;
    end_phase(nullptr);
    open_table(work_);
    work_.space.tree.clear();
    state_.tree_full = state_.left_early = false;
    state_.keep_dead = job_.keeps_dead;
    state_.heap_cursor.reset(job_.end.value, work_.run.options.chunk_blocks,
                             work_.active_workers());
    end_phase(&PhaseTimes::maps);
    state_.scans_eagerly =
        job_.settings.eager_failure_rate > 0 && job_.end.value >= 2 * kEagerRegionBlocks;
    if (!state_.scans_eagerly) return begin_scan();
    state_.pass_cursor.reset(divide_up(job_.end.value, kEagerRegionBlocks), 1,
                             work_.active_workers());
    work_.run.progress->begin_phase(job_.number, "freezing eagerly", job_.end.value);
  }

  // Cleaning every index is not worth it for a few pages.
  bool bypasses_indexes() const {
    constexpr std::uint64_t kMostBytes = std::uint64_t{32} << 20;
    const tidset::TidSet& tree = work_.space.tree;
    return job_.settings.index_cleanup == IndexCleanup::automatic && state_.scan_complete &&
           tally_.index_passes == 0 && tree.block_count() < job_.end.value / 50 &&
           tree.bytes_used() < kMostBytes;
  }

  void after_scan() {
    end_phase(&PhaseTimes::scan);
    const tidset::TidSet& tree = work_.space.tree;
    const bool has_dead = tree.block_count() > 0;
    tally_.tree_bytes = std::max(tally_.tree_bytes, has_dead ? tree.bytes_used() : 0);
    state_.scan_complete = !state_.left_early.exchange(false);
    state_.stopped = (has_dead || !state_.scan_complete) && work_.run.requests.stopping();
    state_.reaps = has_dead && !state_.stopped;
    if (work_.in_failsafe() || (has_dead && bypasses_indexes())) state_.keep_dead = true;

    const bool may_sweep = !state_.keep_dead && !work_.run.requests.stopping();
    state_.sweeps = may_sweep && choose_indexes(work_, has_dead) && !state_.keep_dead;
    state_.frees_pointers = may_sweep && !state_.keep_dead;
    if (has_dead && state_.frees_pointers && !job_.indexes.empty()) ++tally_.index_passes;
    state_.frees_pointers |= job_.indexes.empty();
    if (state_.sweeps) {
      begin_pass("cleaning indexes", job_.index_blocks);
    } else if (state_.reaps) {
      begin_pass("cleaning the table", job_.end.value);
    }
  }

  void clean_indexes() {
    sweep_indexes(work_);
    meet([&] {
      // An index that was not swept to its end may still point at any dead TID.
      const bool swept = !state_.left_early.exchange(false);
      if (!swept) state_.keep_dead = true;
      state_.pass_cursor.reset(swept ? job_.indexes.size() : 0, 1, work_.active_workers());
      work_.run.progress->begin_phase(job_.number, "unlinking pages", 0);
    });
    conclude_indexes(work_, state_.scan_complete);
    meet([&] {
      end_phase(&PhaseTimes::indexes);
      state_.frees_pointers = !state_.keep_dead;
      begin_pass("cleaning the table", job_.end.value);
    });
  }

  void after_reap() {
    end_phase(&PhaseTimes::heap);
    state_.stopped |= state_.left_early.exchange(false);
    if (!state_.scan_complete && !state_.stopped) {
      work_.space.tree.clear();
      state_.tree_full = false;
      return begin_scan();
    }
    close_table(work_, !state_.stopped);
    end_phase(&PhaseTimes::maps);
    work_.run.progress->finish_table(job_.weight(), work_.run.plan.counts(job_));
  }

  const Assignment& work_;
  const TableJob& job_;
  Workspace::State& state_;
  TableTally& tally_;
  HeapPass heap_;
};

}  // namespace

bool vacuum_table(const Assignment& work) {
  return TableVacuum(work).run();
}

}  // namespace pgpvac::vacuum
