// A replication slot's file, pg_replslot/NAME/state.
#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac {

// The fields of ReplicationSlotPersistentData (slot.h) that hold rows or WAL back. Each of the
// three limits is zero if the slot does not set it.
struct ReplicationSlot {
  std::string name;
  Xid xmin;
  Xid catalog_xmin;
  Lsn restart_lsn;
  bool logical = false;
};

// Nothing for a slot that is invalidated, or that the server drops when it starts.
// Throws Damage unless the file is whole.
std::optional<ReplicationSlot> parse_slot(Bytes file, const Version& version);

}  // namespace pgpvac
