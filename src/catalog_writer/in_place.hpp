// Overwriting columns of pg_class and pg_database in place, as the server's VACUUM does with
// systable_inplace_update_finish(). For the leader, once all that was committed is in the files.
//
// Each function sees every row that is visible or that a prepared transaction has added. It reads
// the whole catalog before it writes, so Damage, or an exception from `edit`, leaves that as it is.
#pragma once

#include <functional>

#include "catalog/catalog.hpp"
#include "commit/batcher.hpp"
#include "commit/footprint.hpp"

namespace pgpvac::catalog_writer {

// `edit` is given a row's relation, or null if the database does not list it, and the row's
// statistics. It returns the new ones, or nothing to leave the row alone.
using StatisticsEdit = std::function<std::optional<catalog::Statistics>(
    const catalog::Relation*, const catalog::Statistics&)>;
void edit_statistics(const catalog::Source& source, commit::Batcher& batcher,
                     const catalog::Database& database, const StatisticsEdit& edit);

// `edit` returns each database's new datfrozenxid and datminmxid. It is not asked about a database
// whose DROP DATABASE was interrupted.
void edit_database_horizons(const catalog::Source& source, commit::Batcher& batcher,
                            const std::function<mvcc::Horizons(const catalog::Database&)>& edit);

// The catalogs that those two may write: pg_class of each database that was read, and pg_database.
std::vector<RelFileLocator> edited_catalogs(const catalog::Source& source,
                                            std::span<const catalog::Database> databases);

// Adds the most that they write for that many tables and indexes.
void add_to_footprint(commit::Footprint& footprint, const catalog::Source& source,
                      std::span<const catalog::Database> databases, std::uint64_t relations);

}  // namespace pgpvac::catalog_writer
