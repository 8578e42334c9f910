// A plain vacuum of some tables, in a session of its own. It is all of a run, or one stage of
// --full.
#pragma once

#include "modes/vacuum/plan.hpp"
#include "run/space.hpp"
#include "run/write_access.hpp"

namespace pgpvac {

class VacuumStage {
 public:
  VacuumStage(RunContext& context, const cluster::Cluster& cluster,
              std::span<const catalog::TableRef> tables, commit::Policy policy,
              workers::ProblemLog& problems);

  // Those that it does not skip.
  std::vector<catalog::TableRef> tables() const;
  const commit::Policy& policy() const { return policy_; }

  // For a run that has no other stage.
  void drop_idle_jobs();
  // Refuses it unless it has the permissions and the space. Ask again after taking some space.
  void require_room(IfItMayNotFit choice);
  // Enters the result in the ledger, and returns the bytes of WAL.
  std::uint64_t run(WriteAccess& access);

 private:
  RunContext& context_;
  const cluster::Cluster& cluster_;
  const vacuum::Plan plan_;
  commit::Policy policy_;
  workers::ProblemLog& problems_;
};

// Reads the catalogs, and returns the tables that the user has selected, in the run's order.
std::vector<catalog::TableRef> read_selection(RunContext& context, cluster::Cluster& cluster);

}  // namespace pgpvac
