// The swap: one transaction that gives relations their new files, and drops the old ones. The
// server's counterpart is finish_heap_swap(), cluster.c.
#pragma once

#include "catalog_writer/class_rows.hpp"

namespace pgpvac::catalog_writer {

struct Swap {
  // Whole tables with their TOAST tables and indexes, or some of the indexes. Either all of them
  // are mapped, and then in the same pg_filenode.map, or none is.
  std::vector<NewFiles> files;
  // The newest XID whose rows the new files have lost or frozen, or invalid. Queries on a standby
  // whose snapshots take it for running are cancelled.
  Xid conflict_horizon;
  bool decodable = false;  // logical decoding reads one of the tables
};

// For the leader, once the new files are durable. When it returns, so is the swap, and `databases`
// name the new files. `database` is one of them. Damage leaves the transaction unfinished.
void swap_files(const catalog::Source& source, commit::Session& session,
                const workers::Requests& requests, std::span<catalog::Database> databases,
                const catalog::Database& database, const Swap& swap);

}  // namespace pgpvac::catalog_writer
