// Syncing whole filesystems, which beats syncing thousands of files.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/file.hpp"

namespace pgpvac::commit {

// Linux tells a descriptor of every failed write since it was opened, but a new one only of those
// that no program has been told of. So a filesystem is watched from before the first write.
class Filesystems {
 public:
  // Does nothing where the folder is missing, or its filesystem cannot be trusted with this.
  void watch(const std::string& folder);
  // False, with nothing done, unless all of them lie on watched filesystems.
  bool sync(std::span<const std::string> paths) const;
  // Leaves less for a later sync() to do, and hides no failure from it.
  void write_back() const;

 private:
  std::map<std::uint64_t, File> watched_;  // by device
};

}  // namespace pgpvac::commit
