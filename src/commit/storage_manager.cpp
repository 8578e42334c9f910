#include "commit/storage_manager.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/file.hpp"
#include "format/maps.hpp"
#include "format/relation_mapper.hpp"

namespace pgpvac::commit {

std::string StorageManager::path_of(const DataFile& file) const {
  return datadir::segment_path(directory_.fork_path(file.relation, file.fork), file.segment);
}

void StorageManager::sync(std::span<const DataFile> files) {
  std::vector<std::string> paths;
  std::set<std::pair<Oid, Oid>> folders;
  for (const DataFile& file : files) {
    paths.push_back(path_of(file));
    // A write may have created a map's file or a later segment, whose name needs a sync of the
    // folder.
    if (file.fork != Fork::main || file.segment > 0)
      folders.insert({file.relation.tablespace, file.relation.database});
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

void StorageManager::create(std::span<const NewFork> forks) {
  std::vector<std::string> paths;
  paths.reserve(forks.size());
  for (const NewFork& fork : forks) paths.push_back(path_of({fork.relation, fork.fork}));
  std::vector<Extent> extents;
  extents.reserve(paths.size());
  for (const std::string& path : paths) extents.push_back({&path, 0, {}});
  disk_.write(extents);
  std::set<std::string> folders;
  for (const std::string& path : paths) folders.insert(parent_path(path));
  paths.insert(paths.end(), folders.begin(), folders.end());
  disk_.sync(paths);
}

bool StorageManager::exists(RelFileLocator relation) const {
  return std::ranges::any_of(kAllForks, [&](Fork fork) {
    return path_exists(path_of({relation, fork}));
  });
}

// A crash may keep any of the removals and lose the others, so the segments that it leaves need not
// be consecutive. A listing finds them all.
void StorageManager::drop(std::span<const RelFileLocator> relations) {
  std::map<std::string, std::set<std::string, std::less<>>> numbers_by_folder;
  for (const RelFileLocator relation : relations) {
    numbers_by_folder[directory_.database_path(relation.tablespace, relation.database)].insert(
        std::to_string(relation.file_number.value));
  }
  for (const auto& [folder, numbers] : numbers_by_folder) {
    std::vector<std::string> paths;
    for_each_name(folder, [&, &folder = folder, &numbers = numbers](std::string_view name) {
      if (numbers.contains(name.substr(0, name.find_first_of("._"))))
        paths.push_back(folder + "/" + std::string(name));
    });
    disk_.remove_all(paths);
    if (path_exists(folder)) disk_.sync_one(folder);
  }
}

void StorageManager::punch(RelFileLocator relation, std::span<const BlockRange> blocks) {
  std::map<std::uint32_t, std::vector<ByteRange>> by_segment;
  for (BlockRange rest : blocks) {
    while (!rest.empty()) {
      const std::uint32_t first = rest.first.value % kBlocksPerSegment;
      const std::uint32_t count = std::min(rest.size(), kBlocksPerSegment - first);
      by_segment[rest.first.value / kBlocksPerSegment].push_back(
          {first * kPageSize, count * kPageSize});
      rest.first = rest.first + count;
    }
  }
  for (const auto& [segment, ranges] : by_segment)
    disk_.punch(path_of({relation, Fork::main, segment}), ranges);
}

// It is overwritten in place. Its record is durable, so replay mends a write that a crash tears.
void StorageManager::write_relation_map(const RelationMapUpdate& update) {
  const std::string path = directory_.database_path(update.tablespace, update.database) + "/" +
                           RelationMapper::kFileName;
  disk_.write_at(path, 0, update.file);
  disk_.sync_one(path);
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
