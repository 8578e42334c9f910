// SHIM: the whole file.
#pragma once

#include "format/replication_slot.hpp"
#include "format/two_phase.hpp"

namespace pgpvac::mvcc {
using pgpvac::LockMode;
using pgpvac::PreparedTransaction;
using Slot = ReplicationSlot;
}  // namespace pgpvac::mvcc
