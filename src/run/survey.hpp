// The search for damage, with which both a check and a repair begin.
#pragma once

#include "modes/check/check.hpp"
#include "run/context.hpp"

namespace pgpvac {

class Survey {
 public:
  // Searches at once. An Error only for a selection that names nothing.
  Survey(RunContext& context, const datadir::DataDirectory& directory,
         mvcc::Transactions& transactions, std::optional<Lsn> unreplayed_from);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  // Puts the tables, the ages, the lasting damage and an early stop into the report.
  void report();

  check::Run run(workers::ProblemLog& lasting, workers::ProblemLog& mendable) const;
  const check::Subject& subject() const { return subject_; }
  const check::Plan& plan() const { return plan_; }
  bool finished() const { return finished_; }
  std::vector<Problem> lasting() const { return lasting_.problems(); }
  std::vector<Problem> mendable() const { return mendable_.problems(); }
  // Whether a repair has anything to do without --discard-damaged.
  bool can_mend_without_loss() const;

 private:
  void search();
  void read_catalogs();
  void read_catalogs(mvcc::Transactions& transactions);
  bool met_log_gap() const;
  void add_notes() const;

  RunContext& context_;
  std::vector<catalog::Database> databases_;
  check::Subject subject_;
  check::Plan plan_{{}, workers::SharedArray<check::PartTally>(0)};
  workers::ProblemLog lasting_;
  workers::ProblemLog mendable_;
  bool cluster_is_mendable_ = false;
  bool catalogs_met_log_gap_ = false;
  bool finished_ = true;
};

}  // namespace pgpvac
