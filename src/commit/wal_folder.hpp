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
  // Of this timeline, from `first` on, in order.
  std::vector<std::uint64_t> segments_from(std::uint64_t first) const;

  // Its first record is the control file's checkpoint; an Error if that one is not there.
  WalReader read_from_checkpoint() const;
  // Of a cluster that is shut down. An Error unless the WAL ends with that checkpoint.
  WalTail tail_at_shutdown() const;
  // The new disk space that appending `bytes` of WAL at `end` takes: for segments that are missing,
  // and for those that lie ready but cannot be overwritten in place.
  std::uint64_t space_to_append(Lsn end, std::uint64_t bytes) const;

  // A new segment appears at full size or not at all. Its name is not synced.
  void create_segment(Disk& disk, std::uint64_t segment) const;
  // Asks the server's archiver for a segment that is complete and durable.
  void mark_ready(Disk& disk, std::uint64_t segment) const;
  // The segments before `redo` that nobody needs.
  std::vector<std::uint64_t> spent_segments(Lsn redo, const Retention& retention) const;
  // Renames those into segments after `redo`, durably.
  void recycle(Disk& disk, Lsn redo, std::span<const std::uint64_t> spent) const;
  // Makes WAL that can be read durable. A sync alone will not do: after a failed one, the kernel
  // keeps the pages in its cache and takes them for clean.
  void write_again(Disk& disk, Lsn first, Lsn end) const;
  // Zeroes what an interrupted run wrote beyond `end`, durably. A later crash could otherwise let
  // those records join up with new ones.
  void wipe_after(Disk& disk, Lsn end) const;

 private:
  std::string status_path(const std::string& segment_name, const char* status) const;

  const datadir::DataDirectory& directory_;
  WalLayout layout_;
  std::string path_;
};

}  // namespace pgpvac::commit
