// What holds the horizons back, and the SQL that removes it.
#pragma once

#include "catalog/catalog.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::vacuum {

// The oldest first. Tables are found only in the databases whose relations were read.
std::vector<Blocker> find_blockers(const std::vector<catalog::Database>& databases,
                                   const mvcc::Transactions& transactions);

}  // namespace pgpvac::vacuum
