// The export that --salvage puts before a vacuum.
#pragma once

#include <map>

#include "modes/vacuum/plan.hpp"
#include "run/context.hpp"

namespace pgpvac {

class SalvageStep {
 public:
  // Exports the dead rows of the plan's tables. Returns false if it was asked to stop, and then
  // leaves no file.
  bool run(RunContext& context, const vacuum::Subject& subject, const vacuum::Plan& plan);
  // Once the vacuum has listed the plan's tables in the report.
  void add_counts(const vacuum::Plan& plan, Report& report) const;

 private:
  std::map<const catalog::Relation*, std::uint64_t> rows_;
};

}  // namespace pgpvac
