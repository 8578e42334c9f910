// Choosing how a run's changes are protected, and making sure that there is room for that.
#pragma once

#include "commit/policy.hpp"
#include "datadir/configuration.hpp"
#include "mvcc/transactions.hpp"
#include "run/context.hpp"

namespace pgpvac {

bool archives_wal(const datadir::DataDirectory& directory,
                  const datadir::Configuration& configuration);

commit::Retention read_retention(const datadir::DataDirectory& directory,
                                 const datadir::Configuration& configuration,
                                 const mvcc::Transactions& transactions);

// An Error for --no-wal where others depend on the WAL, and for an undo file that cannot be made.
commit::Policy choose_policy(const RunContext& context, const datadir::DataDirectory& directory,
                             const datadir::Configuration& configuration,
                             const mvcc::Transactions& transactions);

}  // namespace pgpvac
