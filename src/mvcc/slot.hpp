// pg_replslot/NAME/state.
//
//   0 magic   4 CRC of what follows   8 version   12 length   16 name   80 database
//   84 persistency   88 xmin   92 catalog_xmin   96 restart_lsn   104 invalidation
#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac::mvcc {

struct Slot {
  std::string name;
  Xid xmin;  // each is invalid, or zero, where the slot holds nothing back
  Xid catalog_xmin;
  Lsn restart_lsn;
  bool logical = false;
};

// Nothing for a slot that is invalidated, or that the server drops when it starts.
// Damage unless the file is whole.
std::optional<Slot> parse_slot(Bytes file, const Version& version);

}  // namespace pgpvac::mvcc
