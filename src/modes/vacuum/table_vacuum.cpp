#include "modes/vacuum/table_vacuum.hpp"

#include <chrono>

#include <random>

#include "heap/thresholds.hpp"
#include "modes/vacuum/heap_pass.hpp"
#include "modes/vacuum/index_pass.hpp"
#include "modes/vacuum/table_ends.hpp"
#include "modes/vacuum/table_time.hpp"

namespace pgpvac::vacuum {
namespace {

class TableVacuum {
 public:
  TableVacuum(TableAccess& table, Member member, const Tallies& tallies, TableProgress progress,
              TableTiming timing)
      : table_(table),
        job_(table.job()),
        pacer_(table.pacer()),
        member_(member),
        shared_(*member.team.shared),
        tree_(member.team.tree),
        tallies_(tallies),
        tally_(tallies.of(job_)),
        progress_(progress),
        timing_(timing),
        blocks_(member.team.blocks_before(job_.end)),
        heap_blocks_(job_.end),
        scan_loop_(shared_.scan_cursor, heap_blocks_),
        sweep_loop_(shared_.pass_cursor, job_.index_blocks),
        heap_(table, blocks_, tree_, shared_.signals),
        indexes_(table, tree_, member.team.index_pages.span(), tallies, shared_.signals) {}

  bool run() {
    meet([&] { open(); });
    // The state changes only at the next barrier, which this worker has not reached yet.
    while (!shared_.state.is_over()) {
      if (member_.rank < active_workers())
        publish(pacer_.work_until(shared_.pause_at, [&] { work(shared_.state); }));
      if (table_.shadows() != nullptr) {  // one may have taken the place of an open file
        heap_.close_file();
        table_.close_index_file();
      }
      meet([&] { advance(); });
    }
    return shared_.state.phase == Phase::finished || shared_.gave_way;
  }

 private:
  // The others go on to read what this worker has written, and to log what must come after it.
  template <typename Step>
  void meet(Step alone) {
    if (member_.team.size > 1) table_.batcher().flush();
    shared_.barrier.meet(member_.team.size, alone);
  }

  // Those beyond the table's parallel_workers only attend the barriers.
  unsigned active_workers() const {
    return std::min(member_.team.size, job_.settings.most_workers);
  }

  // This worker's share of a phase.
  void work(TableState state) {
    switch (state.phase) {
      case Phase::eager_scan:
        return heap_.scan_eagerly(shared_.pass_cursor);
      case Phase::scan:
        if (std::exchange(laps_, shared_.laps) != shared_.laps) scan_loop_.drop_claim();
        heap_.scan(scan_loop_);
        return publish_counts();
      case Phase::sweep_indexes:
        return indexes_.sweep(sweep_loop_);
      case Phase::finish_indexes:
        return indexes_.finish(shared_.pass_cursor, state.may_be_last_round);
      case Phase::unlink_leaves:
        return indexes_.unlink_leaves(shared_.pass_cursor);
      case Phase::restructure_indexes:
        return indexes_.restructure(shared_.pass_cursor);
      case Phase::reap:
        heap_.reap({shared_.pass_cursor, heap_blocks_},
                   state.keeps_dead ? heap::DeadPointers::keep : heap::DeadPointers::free,
                   table_counts());
        return publish_counts();
      case Phase::choose_indexes:
      case Phase::finished:
      case Phase::stopped:
        return;  // these happen inside the barrier
    }
  }

  HeapCounts table_counts() const {
    const std::scoped_lock lock(shared_.tally_lock);
    return tally_.heap;
  }

  void publish_counts() {
    const std::scoped_lock lock(shared_.tally_lock);
    tally_.heap.add(heap_.take_counts());
  }

  // The workers run side by side, so the team's time is the mean of theirs.
  void publish(workers::Effort effort) {
    if (!is_timed()) return;
    effort.seconds /= active_workers();
    effort.seconds_writing /= active_workers();
    const std::scoped_lock lock(shared_.tally_lock);
    shared_.effort.add(effort);
  }

  // A dry run is simply stopped at the limit, as it keeps no work anyway.
  bool is_timed() const { return pacer_.requests().has_time_limit() && table_.writes(); }

  // All that follows runs in one worker, inside the barrier.

  void open() {
    shared_.gave_way = shared_.has_leapt = shared_.signals.has_seen_all = false;
    shared_.laps = 0;
    if (pacer_.poll()) {
      shared_.state = {Phase::stopped};
      return;
    }
    stop_clock();
    open_table(table_, blocks_, tally_);
    tally_.seconds.maps += stop_clock();
    if (is_timed()) {
      shared_.budget = {size_of(job_, blocks_, timing_.is_last), timing_.fastest, seconds_left()};
    }
    shared_.scan_cursor.reset(job_.end.value, member_.chunk_blocks, active_workers());
    shared_.signals.end = PassEnd::completed;
    const bool eager =
        job_.settings.eager_failure_rate > 0 && job_.end.value >= 2 * kEagerRegionBlocks;
    enter({.phase = eager ? Phase::eager_scan : Phase::scan, .keeps_dead = job_.keeps_dead});
  }

  void advance() {
    if (may_use_shadows(shared_.state.phase)) table_.shadows()->end_pass();
    const bool has_dead = tree_.block_count() > 0;
    if (has_dead) tally_.tree_bytes = std::max(tally_.tree_bytes, tree_.bytes_used());
    const double seconds = stop_clock();
    seconds_of(shared_.state.phase) += seconds;
    PhaseOutcome outcome{.end = shared_.signals.end.exchange(PassEnd::completed),
                         .has_dead = has_dead,
                         .few_dead = may_bypass_indexes(),
                         .met_damage = shared_.signals.keep_dead,
                         .failsafe = pacer_.in_failsafe(),
                         .stopping = pacer_.stopping(),
                         .many_empty_leaves = indexes_.has_many_empty_leaves()};
    const bool laps =
        shared_.state.phase == Phase::scan && outcome.end == PassEnd::completed && begin_next_lap();
    if (laps) outcome.end = PassEnd::interrupted;
    if (is_timed() ? !obey_budget(outcome, seconds) : laps && !outcome.stopping) return set_pause();
    TableState state = next_state(shared_.state, outcome);
    if (state.phase == Phase::choose_indexes) {
      outcome.chose_index = indexes_.choose(has_dead);
      outcome.met_damage = shared_.signals.keep_dead;
      state = next_state(state, outcome);
      if (has_dead && !state.keeps_dead && !job_.indexes.empty()) ++tally_.index_passes;
    }
    enter(state);
  }

  // The scan is at the table's end. Returns whether it has left pages, for which it now goes back.
  bool begin_next_lap() {
    if (!std::exchange(shared_.has_leapt, false)) {
      if (tally_.heap.pages_postponed == 0 || shared_.signals.has_seen_all) return false;
      shared_.signals.has_seen_all = true;
      shared_.budget.add_postponed(static_cast<double>(tally_.heap.pages_postponed));
    }
    move_scan_to(0);
    return true;
  }

  // The place differs from run to run, since each run moves the checkpoint.
  void leap() {
    std::mt19937_64 random(table_.cluster().control().checkpoint_lsn().value + shared_.laps);
    shared_.has_leapt = true;
    move_scan_to(random() % job_.end.value);
  }

  void move_scan_to(std::uint64_t block) {
    ++shared_.laps;
    shared_.scan_cursor.move_to(block);
    progress_.counters.phase_pages_done = block;
  }

  // The phases that check an index's links and unlink its pages do not go on after a pause.
  void heed_cut_cleanup(PhaseOutcome& outcome) {
    const Phase phase = shared_.state.phase;
    if (phase == Phase::finish_indexes && outcome.has_dead && indexes_.has_suspect_links())
      outcome.lacks_time = tally_.out_of_time = true;
    if (phase == Phase::restructure_indexes) {
      const bool was_cut = indexes_.has_unchecked_links() || seconds_left() <= shared_.pause_at;
      tally_.cut_step = workers::Shortfall::Step::unlinking;
      tally_.cut_seconds = was_cut ? tally_.seconds.indexes : 0;
    }
  }

  // Whether the scan is about to go on with an empty tree.
  bool scans_next(const PhaseOutcome& outcome) const {
    if (shared_.state.phase == Phase::scan)
      return outcome.end == PassEnd::interrupted && !outcome.has_dead;
    return shared_.state.phase == Phase::reap && !shared_.state.scan_complete;
  }

  // Returns false if the phase was only paused, and is to go on.
  bool obey_budget(PhaseOutcome& outcome, double seconds) {
    const Phase phase = shared_.state.phase;
    TimeBudget& budget = shared_.budget;
    budget.add(phase, std::exchange(shared_.effort, {}), seconds);
    heed_cut_cleanup(outcome);
    if (scans_next(outcome) && budget.should_leap(seconds_left())) leap();
    const bool is_sweep = phase == Phase::sweep_indexes;
    if (outcome.end != PassEnd::interrupted || outcome.stopping || (is_sweep && outcome.failsafe))
      return true;
    const bool keeps_dead = shared_.signals.keep_dead || outcome.failsafe;
    const Verdict verdict = is_sweep
                                ? budget.after_paused_sweep(seconds_left())
                                : budget.after_paused_scan(backlog(), keeps_dead, seconds_left());
    if (verdict == Verdict::keep_dead && outcome.has_dead) {
      outcome.lacks_time = tally_.out_of_time = true;
    } else if (verdict == Verdict::keep_dead) {
      // The sweep has only looked for empty pages, so the table is finished without it.
      tally_.cut_step = workers::Shortfall::Step::unlinking;
      tally_.cut_seconds = budget.pass_seconds({});
    }
    if (verdict == Verdict::give_way) outcome.stopping = shared_.gave_way = true;
    return verdict != Verdict::go_on;
  }

  void set_pause() {
    shared_.pause_at = is_timed()
                           ? shared_.budget.pause_of(shared_.state.phase, backlog(),
                                                     shared_.signals.keep_dead, seconds_left())
                           : 0;
  }

  double seconds_left() const { return pacer_.requests().seconds_left(); }
  Backlog backlog() const {
    return {static_cast<double>(tree_.block_count()), static_cast<double>(tree_.tid_count())};
  }

  // The limits are the server's, in lazy_vacuum().
  bool may_bypass_indexes() const {
    constexpr std::uint64_t kMostBytes = std::uint64_t{32} << 20;
    return job_.settings.index_cleanup == IndexCleanup::automatic && tally_.index_passes == 0 &&
           tree_.block_count() < job_.end.value / heap::kPagesPerBypassedPage &&
           tree_.bytes_used() < kMostBytes;
  }

  bool may_use_shadows(Phase phase) const {
    return table_.shadows() != nullptr &&
           (phase == Phase::scan || phase == Phase::sweep_indexes || phase == Phase::reap);
  }

  void enter(TableState state) {
    shared_.state = state;
    shared_.signals.keep_dead = state.keeps_dead;
    prepare(state);
    set_pause();
  }

  // Prepares the cursor and the progress display for the state's phase.
  void prepare(TableState state) {
    if (may_use_shadows(state.phase)) table_.shadows()->begin_pass(table_.batcher());
    const std::uint64_t pages = job_.end.value;
    const std::uint64_t index_pages = job_.index_blocks.size();
    switch (state.phase) {
      case Phase::eager_scan:
        tree_.clear();
        deal_out(divide_up(pages, kEagerRegionBlocks), 1);
        return show("freezing eagerly", pages);
      case Phase::scan:
        tree_.clear();
        show("scanning", pages);
        progress_.counters.phase_pages_done = shared_.scan_cursor.position();
        return;
      case Phase::sweep_indexes:
        shared_.budget.begin_pass();
        deal_out(index_pages, member_.chunk_blocks);
        return show("cleaning indexes", index_pages);
      case Phase::finish_indexes:
      case Phase::restructure_indexes:
        deal_out(job_.indexes.size(), 1);
        return show("unlinking pages", 0);
      case Phase::unlink_leaves:
        deal_out(index_pages, member_.chunk_blocks);
        return show("unlinking pages", 0);
      case Phase::reap:
        deal_out(pages, member_.chunk_blocks);
        return show("cleaning the table", pages);
      case Phase::finished:
      case Phase::stopped:
        return close(state.phase == Phase::finished);
      case Phase::choose_indexes:
        return;  // advance() has already gone through it
    }
  }

  void close(bool finished) {
    if (is_timed()) note_what_was_cut(job_, blocks_, shared_.budget, backlog(), finished, tally_);
    close_table(table_, blocks_, tally_, tallies_.slices_of(job_), finished);
    tally_.seconds.maps += stop_clock();
    progress_.counters.finish_table(job_.weight(), progress_.counts_as_table);
  }

  void deal_out(std::uint64_t count, std::uint64_t largest_claim) {
    shared_.pass_cursor.reset(count, largest_claim, active_workers());
  }

  void show(const char* phase, std::uint64_t pages) const {
    progress_.counters.begin_phase(job_.number, phase, pages);
  }

  double& seconds_of(Phase phase) const {
    if (phase == Phase::eager_scan || phase == Phase::scan) return tally_.seconds.scan;
    return phase == Phase::reap ? tally_.seconds.heap : tally_.seconds.indexes;
  }

  // Returns the seconds since the last call, which another worker may have made.
  double stop_clock() {
    const std::int64_t now =
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    return static_cast<double>(now - std::exchange(shared_.phase_start, now)) / 1e9;
  }

  TableAccess& table_;
  const TableJob& job_;
  workers::Pacer& pacer_;
  Member member_;
  Team::Shared& shared_;
  tidset::TidSet& tree_;
  const Tallies& tallies_;
  TableTally& tally_;
  TableProgress progress_;
  TableTiming timing_;
  BlockMap blocks_;
  workers::BlockNumbering heap_blocks_;
  workers::BlockLoop scan_loop_;   // it keeps the rest of its claim while the tree is emptied
  workers::BlockLoop sweep_loop_;  // likewise during a pause; no pass follows one that was cut
  unsigned laps_ = 0;              // the team's, when this worker last scanned
  HeapPass heap_;
  IndexPass indexes_;
};

}  // namespace

bool vacuum_table(TableAccess& table, Member member, const Tallies& tallies, TableProgress progress,
                  TableTiming timing) {
  return TableVacuum(table, member, tallies, progress, timing).run();
}

}  // namespace pgpvac::vacuum
