// Sharing the time that a run has left among the phases of one table.
//
// A scan alone keeps nothing of the pages that have dead items. They are written after a whole pass
// over the indexes, so the scan must end while there is still time for that pass and for the reap.
// Nobody knows their speed in advance. So the scan and the sweep are paused now and then, and the
// speed so far decides how the table goes on. A table that takes a small part of the time is never
// paused, and is vacuumed just as without a limit.
//
// This class reads no clock. Every `left` is the seconds until the time limit stops the run.
#pragma once

#include <utility>

#include "modes/vacuum/phase.hpp"
#include "workers/pace.hpp"

namespace pgpvac::vacuum {

enum class Verdict : std::uint8_t {
  go_on,      // with the phase that was paused
  end_round,  // sweep the indexes now, for the TIDs that the scan has found so far
  keep_dead,  // prune and freeze only, which needs no pass over the indexes
  give_way,   // leave the table unfinished, so that the ones after it get some time
};

struct TableSize {
  double pages = 0;
  double wanted_pages = 0;  // that the scan is to read
  double index_pages = 0;
  double indexes = 0;
  bool may_bypass_indexes = false;
  bool is_last = false;  // of the run
};

// What the dead-TID tree holds.
struct Backlog {
  double pages = 0;
  double tids = 0;
};

// Lives in shared memory.
class TimeBudget {
 public:
  TimeBudget() = default;
  // `fastest` is what the cost delay allows.
  TimeBudget(const TableSize& size, workers::Pace fastest, double left)
      : size_(size), fastest_(fastest), reserve_(left * kReserve), left_at_start_(left) {}

  // The phase that begins or goes on now is to be paused when that many seconds are left.
  double pause_of(Phase phase, Backlog backlog, bool keeps_dead, double left) const;
  // Enters what the team has done since the last barrier, and how long ago that was.
  void add(Phase phase, const workers::Effort& effort, double seconds = 0);
  // The scan goes back for that many pages, on which it has work to do.
  void add_postponed(double pages) {
    size_.wanted_pages += pages;
    finds_work_ = true;
  }
  void begin_pass() { earlier_pass_seconds_ = std::exchange(sweep_, {}).seconds; }

  Verdict after_paused_scan(Backlog backlog, bool keeps_dead, double left) const;
  Verdict after_paused_sweep(double left) const;
  // Whether the scan had better go on at another place. A page that keeps dead pointers cannot be
  // marked in the visibility map, so otherwise each run would spend its time on the same pages.
  bool should_leap(double left) const;

  // How long a whole pass over the indexes takes: by the latest sweep, or else a cautious guess.
  double pass_seconds(Backlog backlog) const;
  // How long it takes to read that share of the wanted pages once more.
  double rescan_seconds(double share) const;

  double seconds_granted() const { return left_at_start_; }

  // The share of a table's time that the indexes cannot take, so that the heap always gets some.
  static constexpr double kReserve = 0.1;
  // The share that is left for a pass beside that reserve and the first slice of the scan.
  static constexpr double kUsable = 0.8;

 private:
  workers::Pace heap_pace() const;
  double rest_of_scan_seconds() const;
  double reap_seconds(Backlog backlog) const;
  bool would_bypass_indexes(Backlog backlog) const;
  // The time that is not needed to finish the backlog.
  double slack(Backlog backlog, bool keeps_dead, double left) const;

  TableSize size_;
  workers::Pace fastest_;
  double reserve_ = 0;
  double left_at_start_ = 0;
  workers::Effort scan_;
  workers::Effort sweep_;            // of the latest pass
  double earlier_pass_seconds_ = 0;  // that one was whole, as no pass follows one that is cut
  workers::Effort reap_;
  bool finds_work_ = false;
  bool was_idle_ = false;  // the latest slice of a scan, or the latest reap, has written nothing
};

}  // namespace pgpvac::vacuum
