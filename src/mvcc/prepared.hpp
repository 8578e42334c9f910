// A file in pg_twophase: a header, the name, the subtransactions, some arrays that do not matter
// here, a list of records, and a CRC. Each part is padded to 8 bytes.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac::mvcc {

// Some of the server's lock modes, which grow stronger with their number.
enum class LockMode : std::uint32_t {
  any = 0,
  share_update_exclusive = 4,
  share = 5,
  access_exclusive = 8,
};

struct RelationLock {
  Oid database;  // zero for a shared catalog
  Oid relation;
  LockMode mode = LockMode::any;
};

struct PreparedTransaction {
  std::string name;
  Xid xid;
  Oid database;
  std::vector<Xid> subtransactions;
  std::vector<RelationLock> locks;
  std::vector<Oid> predicate_locked;  // what it has read, if it is serializable
  MultiXactId oldest_multi;           // that it may be a member of; invalid if there is none
};

// Damage unless the file is whole.
PreparedTransaction parse_prepared_transaction(Bytes file, const Version& version);

}  // namespace pgpvac::mvcc
