// How a run protects its changes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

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

// A filesystem on which the run may not fit, so that it must stop before the space is gone.
struct WatchedDisk {
  std::string folder;
  // How many times a page that is written may take new space here: in its own file, in the journal,
  // and in the undo file.
  unsigned copies = 0;
  // What a clean stop writes: new bytes beside the WAL, and WAL if pg_wal lies here.
  std::uint64_t stop_bytes = 0;
  std::uint64_t stop_wal_bytes = 0;
  bool has_undo_file = false;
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
  std::vector<WatchedDisk> watched_disks;
  std::uint64_t run_id = 0;
  // Called before each batch of writes; throws if the directory is no longer ours.
  std::function<void()> guard = [] {};
};

// A writer logs and writes pages in batches. A batch and its WAL fit a core's cache together.
inline constexpr std::size_t kBatchPages = 32;
// How many of a writer's batches may wait for their WAL to be synced: 16 MB.
inline constexpr std::size_t kMostPendingBatches = 64;

// When the journal of unlogged relations reaches this size, a checkpoint empties it.
inline constexpr std::uint64_t kMostJournalBytes = std::uint64_t{64} << 20;

// Files that this tool keeps in the data directory while it runs.
inline constexpr const char* kMarkerName = "pgpvac-offline.unfinished";
inline constexpr const char* kUnloggedJournalName = "pgpvac-offline.journal";

}  // namespace pgpvac::commit
