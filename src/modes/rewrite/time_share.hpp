// --full under a time limit. A rewrite that is cut keeps nothing, so one table must not use up the
// time of run after run. Each is only attempted, and leaves a share of the time to what follows it.
// One that no run with this limit could rewrite gets a plain vacuum, which can be split.
#pragma once

#include "modes/rewrite/means.hpp"

namespace pgpvac::rewrite {

// For one stage of the run: measuring tables, or rewriting them. Without a time limit, and in a dry
// run, it just does the work.
class TimeShare {
 public:
  using Jobs = std::span<TableJob* const>;

  explicit TimeShare(Means& means);

  // Tables that share a step fit together or not at all, so a step must be small beside the time.
  std::uint64_t most_pages_in_step() const;

  // Both call `work` for as long as there is hope that it ends in time, and return whether it did.
  // If not, give the jobs to put_off(). The second calls `work` even if no time is left, because
  // only that marks the new files as incomplete.
  bool try_to_measure(Jobs jobs, const std::function<void()>& work);
  bool try_to_rewrite(Jobs jobs, const std::function<void()>& work);
  // Whether the attempt is worth making, by what measuring the tables took. If not, the same holds.
  bool may_fit(Jobs jobs);
  // For a table that cannot be stopped once it is begun. If it is false, the same holds.
  bool surely_fits(const TableJob& job);

  // Keeps the time for the rewrite of a measured table from the measuring of further ones.
  void set_aside_for(const TableJob& job);
  // Gives the jobs that are still waiting the status that the failed attempt calls for.
  void put_off(Jobs jobs);

 private:
  bool attempt(Jobs jobs, double seconds, bool measures, const std::function<void()>& work);
  double seconds_available() const;
  double least_seconds(const TableJob& job) const;
  double likely_seconds(Jobs jobs, double seconds_reading) const;

  Means& means_;
  const workers::Requests& requests_;
  bool is_timed_;
  workers::Pace fastest_;  // that the cost delay allows
  double most_seconds_;    // that the first attempt of this stage gets
  double set_aside_;       // from the measuring, for the rewrites and the plain vacuum
  // What the latest attempt has shown of its tables.
  double least_needed_ = 0;
  double likely_needed_ = 0;
};

}  // namespace pgpvac::rewrite
