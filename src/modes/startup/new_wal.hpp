// A WAL that starts anew, with a shutdown checkpoint.
#pragma once

#include "modes/startup/examination.hpp"

namespace pgpvac::startup {

inline constexpr std::string_view kAfterNewWal =
    "The WAL starts anew. Take a new base backup, make all standbys anew, and drop the old "
    "replication slots.";

// Moves the checkpoint to the start of a segment that lies past `passed` and past every file in
// pg_wal, so that no standby can take the new records for a part of the old WAL. Returns what must
// change beside pg_control.
std::vector<Change> plan_new_wal(Examination& exam, Lsn passed, ControlData& data);

}  // namespace pgpvac::startup
