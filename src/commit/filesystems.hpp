// Syncing whole filesystems, which beats syncing thousands of files.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace pgpvac::commit {

// Earlier kernels drop the error of a failed journal commit or cache flush.
bool filesystem_sync_reports_errors();

// Writes out all that waits in the page cache for that folder's filesystem. It promises nothing
// about durability, and hides no failure from a later sync.
void write_back_filesystem(const std::string& folder);

// Linux tells a descriptor of every failed write since it was opened, but a new one only of those
// that no program has been told of. So a filesystem is watched from before the first write.
class Filesystems {
 public:
  // Those of a data directory. It passes over any that cannot be opened, or trusted with this.
  void watch(const std::string& root);
  // Returns the paths that lie on none of them, which are left to sync.
  std::vector<std::string> sync(std::span<const std::string> paths) const;
  // Leaves less for a later sync() of that file's neighbours to do, and hides no failure from it.
  void write_back(const std::string& path) const;

 private:
  void watch_folder(const std::string& folder);
  const File* watcher_of(const std::string& path) const;

  std::map<std::uint64_t, File> watched_;  // by device
};

}  // namespace pgpvac::commit
