#include "modes/vacuum/time_budget.hpp"

#include "heap/thresholds.hpp"

namespace pgpvac::vacuum {
namespace {

// The pages that a scan defers take several times as long to reap as they took to scan. So a slice
// of this share of the slack leaves the time to finish what it has found.
constexpr double kSlice = 1.0 / 16;
// A round that has less slack than this share of the table's time is ended. No slice is shorter
// than an eighth of it, because each ends with a barrier and a flush.
constexpr double kLeastSlack = 1.0 / 16;
// Eager freezing is optional, so it gets this share at most.
constexpr double kEagerShare = 1.0 / 8;

}  // namespace

double TimeBudget::pause_of(Phase phase, Backlog backlog, bool keeps_dead, double left) const {
  switch (phase) {
    case Phase::eager_scan:
      return left * (1 - kEagerShare);
    case Phase::scan: {
      const double spare = backlog.pages > 0 ? slack(backlog, keeps_dead, left) : left;
      return left - std::max(spare * kSlice, left_at_start_ * kLeastSlack / 8);
    }
    case Phase::sweep_indexes:
      return std::max(reserve_, left - std::max(left_at_start_ * kSlice, 2 * sweep_.seconds));
    case Phase::finish_indexes:
    case Phase::unlink_leaves:
    case Phase::restructure_indexes:
      return std::max(reserve_, std::min(reap_seconds(backlog), left / 2));
    default:
      return 0;
  }
}

void TimeBudget::add(Phase phase, const workers::Effort& effort, double seconds) {
  finds_work_ |= effort.writes > 0;
  was_idle_ = effort.writes == 0;
  if (phase == Phase::scan) scan_.add(effort);
  if (phase == Phase::reap) reap_.add(effort);
  if (phase != Phase::sweep_indexes) return;
  // The workers' own clocks miss the flush at the barrier, which a whole pass has to pay for too.
  const double flushing = std::max(0.0, seconds - effort.seconds);
  sweep_.add(effort);
  sweep_.add({.seconds = flushing, .seconds_writing = flushing});
}

Verdict TimeBudget::after_paused_scan(Backlog backlog, bool keeps_dead, double left) const {
  const double rest = rest_of_scan_seconds();
  if (backlog.pages == 0) {
    // The scan has only read what earlier runs have done already, and will not get to the end.
    const bool is_futile = !finds_work_ && left < left_at_start_ / 2 && rest > left;
    return is_futile && !size_.is_last ? Verdict::give_way : Verdict::go_on;
  }
  if (slack(backlog, keeps_dead, left) > left_at_start_ * kLeastSlack) return Verdict::go_on;
  if (keeps_dead) return Verdict::end_round;
  // A scan that is nearly free is taken to its end. That spares a second pass if the guesses are
  // too cautious. And if they are right, the next run finds the same TIDs, so it need not write the
  // index pages again that this one has cleaned.
  const double reading_indexes = size_.index_pages * heap_pace().read;
  if (sweep_.reads == 0 && rest < (left - reserve_ - reading_indexes) / 3) return Verdict::go_on;
  if (would_bypass_indexes(backlog)) return Verdict::keep_dead;
  // A first pass is always tried, since the heap's speed says little about the indexes'.
  return sweep_.seconds > left - reserve_ ? Verdict::keep_dead : Verdict::end_round;
}

// The writes that are still to come are left out. They may be few, and what they remove stays
// removed, which makes the next run's pass shorter.
Verdict TimeBudget::after_paused_sweep(double left) const {
  const double rest = std::max(0.0, size_.index_pages - sweep_.reads) * sweep_.pace().read;
  return left > reserve_ && rest < left ? Verdict::go_on : Verdict::keep_dead;
}

bool TimeBudget::should_leap(double left) const {
  return was_idle_ && rest_of_scan_seconds() > 2 * std::max(left, 0.0);
}

// In the worst case each TID lies on a page of its own in every index.
double TimeBudget::pass_seconds(Backlog backlog) const {
  if (earlier_pass_seconds_ > 0 && sweep_.reads < size_.index_pages) return earlier_pass_seconds_;
  if (sweep_.reads > 0) return sweep_.seconds * std::max(1.0, size_.index_pages / sweep_.reads);
  return heap_pace().seconds_for(size_.index_pages,
                                 std::min(size_.index_pages, backlog.tids * size_.indexes));
}

double TimeBudget::rescan_seconds(double share) const {
  return share * size_.wanted_pages * heap_pace().read;
}

workers::Pace TimeBudget::heap_pace() const {
  if (scan_.reads == 0) return workers::kModestPace.at_least(fastest_);
  workers::Effort both = scan_;
  both.add(reap_);
  return both.pace().at_least(fastest_);
}

double TimeBudget::rest_of_scan_seconds() const {
  return std::max(0.0, size_.wanted_pages - scan_.reads) * heap_pace().read;
}

double TimeBudget::reap_seconds(Backlog backlog) const {
  return heap_pace().seconds_for(backlog.pages, backlog.pages);
}

bool TimeBudget::would_bypass_indexes(Backlog backlog) const {
  const double at_end = backlog.pages * size_.wanted_pages / std::max(1.0, scan_.reads);
  return size_.may_bypass_indexes && sweep_.reads == 0 &&
         at_end < size_.pages / heap::kPagesPerBypassedPage;
}

double TimeBudget::slack(Backlog backlog, bool keeps_dead, double left) const {
  const bool sweeps = !keeps_dead && !would_bypass_indexes(backlog);
  const double reap = reap_seconds(backlog);
  return left - (sweeps ? pass_seconds(backlog) + std::max(reap, reserve_) : reap);
}

}  // namespace pgpvac::vacuum
