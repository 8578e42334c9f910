// Spreading a plan's tables over one pool of workers. All of them take each large table together,
// and they take small tables one each, side by side.
#pragma once

#include "commit/session.hpp"
#include "modes/vacuum/tally.hpp"
#include "modes/vacuum/team.hpp"
#include "workers/progress.hpp"
#include "workers/runtime.hpp"
#include "workers/throttle.hpp"

namespace pgpvac::vacuum {

class Scheduler {
 public:
  Scheduler(const cluster::Cluster& cluster, const Plan& plan, workers::Runtime& runtime,
            commit::Session& session, const Tallies& tallies, workers::ProblemLog& problems);

  // Gets the tree's memory and forks the workers, making do with what the limits allow. Then it
  // calls `begin`, lets the workers go, and waits for them.
  void run(const std::function<void()>& begin);

  double seconds_delayed() const { return throttle_.seconds_delayed(); }

 private:
  // One large table, or the small ones between two large ones.
  struct Step {
    bool together = false;
    std::vector<const TableJob*> tables;
  };

  static std::vector<Step> schedule(const Plan& plan, std::uint32_t chunk_blocks);
  Team make_team(MutableBytes tree_memory, bool together) const;
  void add_shadows(Team& everyone) const;
  void work(unsigned rank, Team& everyone, MutableBytes tree_memory);
  workers::Pace fastest_pace() const { return plan_.costs.pages.pace_under(throttle_); }
  void show_progress(Progress totals) const;

  const cluster::Cluster& cluster_;
  const Plan& plan_;
  workers::Runtime& runtime_;
  commit::Session& session_;
  const Tallies& tallies_;
  workers::ProblemLog& problems_;
  std::vector<Step> steps_;
  workers::SharedArray<std::atomic<std::size_t>> claimed_;  // how many tables of each step
  workers::Throttle throttle_;
  workers::Shared<workers::ProgressCounters> progress_;
};

}  // namespace pgpvac::vacuum
