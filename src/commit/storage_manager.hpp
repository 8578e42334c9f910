// The segment files of relations, and every change to them that is not the write of a page. The
// server has this in smgr.c and md.c.
//
// Nothing here writes WAL. A run logs a change and makes the record durable before it calls this,
// and replay calls it for the same record, so each change must be safe to repeat. A change of a new
// kind, such as creating or dropping a relation, is a method here, a step that logs its record as
// truncate_tables() does, and a case in replay.cpp.
#pragma once

#include <vector>

#include "commit/disk.hpp"
#include "datadir/data_directory.hpp"
#include "format/wal_record_spec.hpp"

namespace pgpvac::commit {

// One segment file of a fork.
struct DataFile {
  RelFileLocator relation;
  Fork fork = Fork::main;
  std::uint32_t segment = 0;

  friend auto operator<=>(const DataFile&, const DataFile&) = default;
};

class StorageManager {
 public:
  StorageManager(const datadir::DataDirectory& directory, Disk& disk)
      : directory_(directory), disk_(disk) {}

  std::string path_of(const DataFile& file) const;

  // Syncs the files, and the folders of those that may be new.
  void sync(std::span<const DataFile> files);
  // Shortens each table's main fork and both of its maps, durably. As in the server's mdtruncate(),
  // segments past the new end stay as empty files.
  void truncate(std::span<const Truncation> tables);

 private:
  void truncate_fork(const std::string& fork_path, std::uint32_t pages,
                     std::vector<std::string>& unsynced);

  const datadir::DataDirectory& directory_;
  Disk& disk_;
};

}  // namespace pgpvac::commit
