// How a run protects its changes.
#pragma once

#include <cstdint>
#include <functional>

#include "format/types.hpp"

namespace pgpvac::commit {

// Who still needs WAL that lies before the last checkpoint.
struct Retention {
  bool archive = false;          // segments are marked ready, and stay until they are archived
  bool summaries = false;        // all stays until the server has summarised it
  Lsn oldest_slot{UINT64_MAX};   // the oldest restart_lsn
  std::uint64_t keep_bytes = 0;  // wal_keep_size
  bool logical_slots = false;

  bool has_slots() const { return oldest_slot.value != UINT64_MAX; }
  bool keeps_all() const { return archive || summaries || has_slots(); }
};

struct Policy {
  bool dry_run = false;  // count, and write nothing
  bool wal = true;
  bool sync = true;
  bool compress = false;  // page images, with lz4
  bool has_unlogged = false;
  unsigned workers = 0;
  std::uint64_t checkpoint_bytes = std::uint64_t{1} << 30;  // WAL between checkpoints
  Retention retention;
  std::uint64_t run_id = 0;
  // Called before each batch of writes; throws if the directory is no longer ours.
  std::function<void()> guard = [] {};
};

// When the journal of unlogged relations reaches this size, a checkpoint empties it.
inline constexpr std::uint64_t kMostJournalBytes = std::uint64_t{64} << 20;

// Files that this tool keeps in the data directory while it runs.
inline constexpr const char* kMarkerName = "pgpvac-offline.unfinished";
inline constexpr const char* kUnloggedJournalName = "pgpvac-offline.journal";

}  // namespace pgpvac::commit
