// The WAL records of a transaction that changes catalogs and replaces files.
#pragma once

#include <span>
#include <vector>

#include "format/wal_record_spec.hpp"

namespace pgpvac {

// Tells the backends of a standby, and logical decoding, to forget what they have cached.
// SharedInvalidationMessage, sinval.h
struct Invalidation {
  // In both, the database is zero for a shared catalog.
  static Invalidation all_rows_of(Oid database, Oid catalog);
  // A relation of zero stands for all of the database's.
  static Invalidation description_of(Oid database, Oid relation);

  std::uint32_t kind;  // in its first byte
  Oid database;
  Oid object;
  std::uint32_t unused = 0;
};

// Makes standbys read a catalog's rows, and the relations they describe, anew. It is for a change
// outside of any transaction. `relation` is as in Invalidation::description_of().
WalRecordSpec invalidation_record(Oid database, Oid tablespace, Oid catalog, Oid relation = {});

// Microseconds since the year 2000. TimestampTz, timestamp.h
using Timestamp = std::int64_t;
Timestamp current_timestamp();

// What the record that ends a transaction says.
struct TransactionEnd {
  Timestamp time = 0;
  std::vector<RelFileLocator> dropped;  // replay removes these files
  // The rest is only for a commit.
  Oid database;
  Oid database_tablespace;
  std::vector<Invalidation> invalidations;
  bool changes_system_catalogs = false;  // so that pg_internal.init is out of date
};

// Both release the transaction's locks on standbys.
LongRecord commit_record(const Version& version, Xid xid, const TransactionEnd& end);
LongRecord abort_record(const Version& version, Xid xid, const TransactionEnd& end);
// The time and the dropped files, from a record that one of those two has made. Throws Damage.
TransactionEnd parse_transaction_end(Bytes main_data);

// For logical decoding, where Version::logs_invalidations_for_decoding().
LongRecord transaction_invalidations_record(Xid xid, std::span<const Invalidation> invalidations);

// Tells logical decoding that the transaction's first command has inserted or deleted a catalog
// row.
enum class RowChange { inserted, deleted };
WalRecordSpec new_cid_record(Xid xid, RelFileLocator catalog, Tid row, RowChange change);

WalRecordSpec next_oid_record(Oid next);

struct NewFork {
  RelFileLocator relation;
  Fork fork;
};
WalRecordSpec create_fork_record(const NewFork& fork);

// A new pg_filenode.map. The database is zero for the one in global/.
struct RelationMapUpdate {
  Oid database;
  Oid tablespace;
  std::vector<std::byte> file;
};
LongRecord relation_map_record(Xid xid, const RelationMapUpdate& update);
RelationMapUpdate parse_relation_map_update(Bytes main_data);

}  // namespace pgpvac
