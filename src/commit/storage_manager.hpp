// The segment files of relations, and every change to them that is not the write of a page. The
// server has this in smgr.c and md.c.
//
// Nothing here writes WAL. A run logs a change and makes the record durable before it calls this,
// and replay calls it for the same record, so each change must be safe to repeat.
#pragma once

#include <vector>

#include "commit/disk.hpp"
#include "datadir/data_directory.hpp"
#include "format/transaction_records.hpp"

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

  // Makes an empty file for each fork that has none, durably.
  void create(std::span<const NewFork> forks);
  // Whether any fork of the relation has a file.
  bool exists(RelFileLocator relation) const;
  // Removes all files of these relations, durably.
  void drop(std::span<const RelFileLocator> relations);
  // Gives the space of these blocks of a main fork back. The ranges rise. It needs no WAL and no
  // sync, as it is only for blocks that nobody will read again.
  void punch(RelFileLocator relation, std::span<const BlockRange> blocks);

  void write_relation_map(const RelationMapUpdate& update);

 private:
  void truncate_fork(const std::string& fork_path, std::uint32_t pages,
                     std::vector<std::string>& unsynced);

  const datadir::DataDirectory& directory_;
  Disk& disk_;
};

}  // namespace pgpvac::commit
