// A prepared transaction's file in pg_twophase. It holds a header, the transaction's name, its
// subtransactions, its files, some arrays that do not matter here, a list of records, and a CRC.
// Each part is padded to 8 bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac {

// Some values of LOCKMODE, lockdefs.h. A higher one is stronger.
enum class LockMode : std::uint32_t {
  any = 0,                     // NoLock
  share_update_exclusive = 4,  // ShareUpdateExclusiveLock
  share = 5,                   // ShareLock
  access_exclusive = 8,        // AccessExclusiveLock
};

struct RelationLock {
  Oid database;  // zero for a shared catalog
  Oid relation;
  LockMode mode = LockMode::any;
};

struct PreparedTransaction {
  std::string name;  // its GID
  Xid xid;
  Oid database;
  std::vector<Xid> subtransactions;
  std::vector<RelationLock> locks;
  std::vector<Oid> predicate_locked;  // the relations that it has read, if it is serializable
  MultiXactId oldest_multi;           // the oldest that it may be a member of, or invalid
  std::vector<RelFileLocator>
      files;  // those that its commit drops, and those that its rollback does
};

// Whether the server takes a file of this name in pg_twophase for a transaction.
bool is_two_phase_file_name(std::string_view name);

// Throws Damage unless the file is whole.
PreparedTransaction parse_prepared_transaction(Bytes file, const Version& version);

}  // namespace pgpvac
