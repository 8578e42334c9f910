// Updating rows of pg_class as a transaction does: each gets a new version with new index entries,
// and the old one stays for whoever still reads the catalog with an older snapshot.
#pragma once

#include <span>

#include "catalog/catalog.hpp"
#include "commit/batcher.hpp"
#include "workers/requests.hpp"

namespace pgpvac::catalog_writer {

// A relation's new files, and what pg_class is to say about them.
struct NewFiles {
  const catalog::Relation* relation = nullptr;
  Oid file_number;
  catalog::Statistics statistics;
};

// Throws Damage unless pg_class has just its three built-in indexes, and they are sound. Ask before
// any work that depends on the update.
void require_updatable_classes(const catalog::Source& source, const catalog::Database& database);

// Logs the changes of transaction `xid`, whose first command they are. All earlier changes to
// pg_class and its indexes must be in their files. Throws Damage.
void update_class_rows(const catalog::Source& source, commit::Batcher& batcher,
                       const workers::Requests& requests, const catalog::Database& database,
                       Xid xid, std::span<const NewFiles> updates);

}  // namespace pgpvac::catalog_writer
