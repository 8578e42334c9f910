#include "commit/stop_records.hpp"

namespace pgpvac::commit {

void log_stop_records(const datadir::DataDirectory& directory, const Policy& policy, Wal& wal) {
  if (directory.control().wal_level() != WalLevel::minimal) {
    // XLOG_PARAMETER_CHANGE gives the clearest message, but logical decoding cannot read past it
    // either, although a logical slot has missed nothing. With such slots, only the WAL summarizer
    // is told that wal_level was minimal.
    if (!policy.retention.logical_slots) {
      wal.append_alone(minimal_wal_record(directory.control()));
    } else if (directory.version().has_wal_summaries()) {
      wal.append_alone(minimal_redo_point_record());
    }
  }
  wal.append_alone(unknown_storage_change_record());
}

}  // namespace pgpvac::commit
