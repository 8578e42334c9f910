#include "commit/storage_manager.hpp"

#include <set>

#include "base/file.hpp"
#include "format/maps.hpp"

namespace pgpvac::commit {

std::string StorageManager::path_of(const DataFile& file) const {
  return datadir::segment_path(directory_.fork_path(file.relation, file.fork), file.segment);
}

void StorageManager::sync(std::span<const DataFile> files) {
  std::vector<std::string> paths;
  std::set<std::pair<Oid, Oid>> folders;
  for (const DataFile& file : files) {
    paths.push_back(path_of(file));
    // A write may have created a map's file, whose name needs a sync of the folder.
    if (file.fork != Fork::main) folders.insert({file.relation.tablespace, file.relation.database});
  }
  for (const auto& [tablespace, database] : folders)
    paths.push_back(directory_.database_path(tablespace, database));
  disk_.sync(paths);
}

void StorageManager::truncate(std::span<const Truncation> tables) {
  std::vector<std::string> unsynced;
  for (const Truncation& table : tables) {
    for (const Fork fork : {Fork::visibility_map, Fork::free_space_map, Fork::main}) {
      truncate_fork(directory_.fork_path(table.relation, fork),
                    pages_after_truncation(fork, table.new_end), unsynced);
    }
  }
  disk_.sync(unsynced);
}

// A crash must not leave a short segment with data in a later one. So this goes from the last
// segment to the first, and syncs each before it touches the next. The segment that holds the new
// end comes last, and is added to `unsynced` so that many tables can share one sync.
void StorageManager::truncate_fork(const std::string& fork_path, std::uint32_t pages,
                                   std::vector<std::string>& unsynced) {
  const std::uint32_t first = pages / kBlocksPerSegment;
  std::uint32_t end = first;
  while (path_exists(datadir::segment_path(fork_path, end))) ++end;
  while (end-- > first) {
    const std::string path = datadir::segment_path(fork_path, end);
    const std::uint64_t size =
        end == first ? std::uint64_t{pages % kBlocksPerSegment} * kPageSize : 0;
    if (file_size(path) > size) disk_.resize(path, size);
    if (end == first) {
      unsynced.push_back(path);
    } else {
      disk_.sync_one(path);
    }
  }
}

}  // namespace pgpvac::commit
