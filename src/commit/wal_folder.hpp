// The segment files in pg_wal.
#pragma once

#include <optional>

#include "base/file.hpp"
#include "commit/disk.hpp"
#include "commit/policy.hpp"
#include "datadir/data_directory.hpp"
#include "format/wal_reader.hpp"

namespace pgpvac::commit {

class WalFolder {
 public:
  explicit WalFolder(const datadir::DataDirectory& directory);

  const WalLayout& layout() const { return layout_; }
  const std::string& path() const { return path_; }
  std::string segment_path(std::uint64_t segment) const;
  bool has_segment(std::uint64_t segment) const;
  // The existing segments of the current timeline, from `first` on, in order.
  std::vector<std::uint64_t> segments_from(std::uint64_t first) const;

  // A reader that has just read the checkpoint that pg_control names. An Error if that is missing.
  WalReader read_from_checkpoint() const;
  bool has_checkpoint() const;
  // The end of a cleanly shut down cluster's WAL. An Error unless that checkpoint is the last
  // record.
  WalTail tail_at_shutdown() const;
  // The new disk space that appending `bytes` of WAL at `end` takes. Missing segments count, and
  // so do existing ones that are sparse or on a copy-on-write filesystem.
  std::uint64_t space_to_append(Lsn end, std::uint64_t bytes) const;

  // A new segment appears at full size or not at all. Its name is not synced.
  void create_segment(Disk& disk, std::uint64_t segment) const;
  // Makes a segment that holds only the control file's checkpoint, durably. That is a shutdown
  // checkpoint at the very start of a segment which does not exist yet.
  void start_anew(Disk& disk) const;
  // Asks the server's archiver for a segment that is complete and durable.
  void mark_ready(Disk& disk, std::uint64_t segment) const;
  // The segments before `redo` that nobody needs.
  std::vector<std::uint64_t> obsolete_segments(Lsn redo, const Retention& retention) const;
  // Renames obsolete segments to become future ones, after `redo`, durably.
  void recycle(Disk& disk, Lsn redo, std::span<const std::uint64_t> obsolete) const;
  // Makes an interrupted run's WAL durable by writing it again and syncing it. A sync alone will
  // not do: after a failed sync, the kernel keeps the pages in its cache and marks them clean.
  void write_again(Disk& disk, Lsn first, Lsn end) const;
  // Zeroes, durably, what an interrupted run wrote beyond `end`, where its WAL has a gap. If new
  // WAL happened to fill that gap exactly, recovery from a later crash would replay those old
  // records.
  void wipe_after(Disk& disk, Lsn end) const;

 private:
  std::string status_path(const std::string& segment_name, const char* status) const;

  const datadir::DataDirectory& directory_;
  WalLayout layout_;
  std::string path_;
};

}  // namespace pgpvac::commit
