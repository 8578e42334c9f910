// How a run protects its changes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "format/page_image.hpp"

namespace pgpvac::commit {

// Who still needs WAL that lies before the last checkpoint.
struct Retention {
  bool archive = false;          // segments are marked ready, and stay until they are archived
  bool summaries = false;        // summarize_wal is on, so no segment is recycled
  Lsn oldest_slot{UINT64_MAX};   // the oldest restart_lsn
  std::uint64_t keep_bytes = 0;  // wal_keep_size
  bool logical_slots = false;

  bool has_slots() const { return oldest_slot.value != UINT64_MAX; }
  bool keeps_all() const { return archive || summaries || has_slots(); }
};

// A filesystem that may be too small for the run. SpaceWatch stops the run before it is full.
struct WatchedDisk {
  std::string folder;
  // How many copies of each written page may take new space here. There can be one in the page's
  // own file, one in the journal and one in the undo file.
  unsigned copies = 0;
  // What a clean stop writes here: bytes other than WAL, and WAL if pg_wal is on this filesystem.
  std::uint64_t stop_bytes = 0;
  std::uint64_t stop_wal_bytes = 0;
  bool has_undo_file = false;
};

// Why no server may start during a part of a run with WAL.
enum class Fence {
  none,
  stop_records,  // the WAL since the last checkpoint has records at which every replay stops
  low_space,     // a table's rows lie partly in its old files, and partly in its new ones
};

struct Policy {
  bool dry_run = false;  // count, and write nothing
  bool wal = true;
  bool sync = true;
  Compression compression = Compression::none;  // of page images
  bool compresses_only_if_waiting = false;      // see CompressionBudget
  bool has_unlogged = false;
  // For a rewrite, which always logs its swap. Without the images of its new files, followers
  // cannot go on, and the session begins by telling them so.
  bool logs_new_files = true;
  bool stops_followers = false;
  Fence fence = Fence::none;  // at the start
  unsigned workers = 0;
  std::uint64_t checkpoint_bytes = std::uint64_t{1} << 30;  // WAL between checkpoints
  Retention retention;
  std::vector<WatchedDisk> watched_disks;
  // What the run may need on any one filesystem. Shadows take only what is free beyond that.
  std::uint64_t needed_bytes = 0;
  std::uint64_t needed_files = 0;
  bool allows_shadows = false;
  std::uint64_t run_id = 0;
  // Called before each batch of writes. It throws if the run has lost its lock on the directory.
  std::function<void()> guard = [] {};
};

// A writer logs and writes pages in batches. A batch and its WAL fit in a core's cache together.
inline constexpr std::size_t kBatchPages = 32;
// How many of a writer's batches may wait for a sync of their WAL. They hold 16 MB of pages.
inline constexpr std::size_t kMostPendingBatches = 64;

// When the journal of unlogged relations reaches this size, a checkpoint empties it.
inline constexpr std::uint64_t kMostJournalBytes = std::uint64_t{64} << 20;

// Files that this tool keeps in the data directory while it runs.
inline constexpr const char* kMarkerName = "pgpvac-offline.unfinished";
inline constexpr const char* kUnloggedJournalName = "pgpvac-offline.journal";
inline constexpr const char* kProgressName = "pgpvac-offline.rewrite";
inline constexpr const char* kNextProgressName = "pgpvac-offline.rewrite.new";
inline constexpr const char* kTidMapName = "pgpvac-offline.rewrite.map";

}  // namespace pgpvac::commit
