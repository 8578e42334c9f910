// Carries out the cures of a diagnosis.
//
// pg_control is written last, when all else is durable. So an interrupted run leaves a cluster that
// is no worse off than before, and a rerun finds what is left to do.
#pragma once

#include "commit/disk.hpp"
#include "modes/startup/diagnosis.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::startup {

// The part of a diagnosis that a repair cures.
class Treatment {
 public:
  Treatment(const Diagnosis& diagnosis, bool discard_damaged);

  bool cures(const Flaw& flaw) const;
  bool has_work() const;
  // The most that the flaws which remain keep this tool from.
  Bars bars_left() const;
  // Null if pg_control stays as it is.
  const NewControl* new_control() const;

  // A checkpoint that is to be appended is left to the caller, as it takes a session.
  void apply(const datadir::DataDirectory& directory, commit::Disk& disk, RunStamp stamp) const;

 private:
  const Diagnosis& diagnosis_;
  bool discard_damaged_;
  bool may_write_ = true;
};

// With a treatment, as they are once it has been applied.
std::vector<workers::Finding> findings_of(const Diagnosis& diagnosis,
                                          const Treatment* treatment = nullptr);

}  // namespace pgpvac::startup
