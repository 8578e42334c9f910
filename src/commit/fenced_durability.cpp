#include "commit/fenced_durability.hpp"

namespace pgpvac::commit {

// A standby or a restored backup never gets this run's pages. If it replayed later WAL, it would
// apply that WAL to pages that differ from the primary's. So the run ends with records at which
// every replay stops.
void FencedDurability::on_shutdown() {
  if (directory_.control().wal_level() != WalLevel::minimal) {
    // XLOG_PARAMETER_CHANGE gives the clearest message, but logical decoding cannot read past it
    // either, although a logical slot has missed nothing. With such slots, only the WAL summarizer
    // is told that wal_level was minimal.
    if (!policy_.retention.logical_slots) {
      wal_.append_alone(minimal_wal_record(directory_.control()));
    } else if (directory_.version().has_wal_summaries()) {
      wal_.append_alone(minimal_redo_point_record());
    }
  }
  wal_.append_alone(unknown_storage_change_record());
}

}  // namespace pgpvac::commit
