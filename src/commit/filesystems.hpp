// Syncing whole filesystems with syncfs(2), which is much faster than syncing thousands of files.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace pgpvac::commit {

// Whether this is Linux 5.17 or later. Before that, syncfs(2) reports success even if the
// filesystem's journal commit or the device's cache flush has failed.
bool filesystem_sync_reports_errors();

// Writes out all that waits in the page cache for that folder's filesystem. Do not rely on it for
// durability. A failure that it meets is still reported by a later sync.
void write_back_filesystem(const std::string& folder);

// syncfs(2) reports every write that has failed since the descriptor was opened. Earlier failures
// are reported only if no other program has seen them. So this class "watches" a filesystem: it
// opens a descriptor there before the run's first write, and syncs through that one.
class Filesystems {
 public:
  // Watches the filesystems of a data directory, except those that cannot be opened and those of a
  // type on which syncfs(2) is not known to be reliable.
  void watch(const std::string& root);
  // Syncs each watched filesystem that holds one of the paths. Returns the other paths, which the
  // caller must sync one by one.
  std::vector<std::string> sync(std::span<const std::string> paths) const;
  // write_back_filesystem() for the filesystem that holds `path`, if it is watched.
  void write_back(const std::string& path) const;

 private:
  void watch_folder(const std::string& folder);
  const File* watcher_of(const std::string& path) const;

  std::map<std::uint64_t, File> watched_;  // by device
};

}  // namespace pgpvac::commit
