// The search for damage, which is all of a check and the beginning of a repair.
#pragma once

#include "modes/check/plan.hpp"
#include "modes/check/result.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::check {

// Whom to blame where most of a table's rows seem damaged; see suspect_descriptions().
enum class Blame { description, rows };

struct Survey {
  Plan plan;  // its tallies say which parts are damaged
  Result result;
};

// Reads what remains of the catalogs into `cluster`, and checks the tables in `scope`. An Error
// only for a selection that names nothing.
Survey survey(cluster::Cluster& cluster, const catalog::Scope& scope, Blame blame,
              const workers::Runtime& runtime, Extent extent = {});

}  // namespace pgpvac::check
