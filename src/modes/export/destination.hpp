// The folder that an export goes to. Its files get their names only once all of them are complete,
// so a file with a final name is always whole.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "datadir/data_directory.hpp"
#include "workers/shared.hpp"

namespace pgpvac::row_export {

// Make it before forking.
class Destination {
 public:
  struct Place {
    std::string folder;
    std::string_view flag;                  // that has named the folder, for messages
    const datadir::DataDirectory* cluster;  // may be null
    bool sync = true;
  };

  // `names` are all the files that may be written. Makes the folder if it is missing. An Error if
  // it lies inside the cluster or cannot be used, or if an earlier export has one of the names.
  Destination(const Place& place, std::vector<std::string> names);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  // Removes what was not published.
  ~Destination();

  const std::string& folder() const { return folder_; }
  const std::string& name(std::size_t file) const { return names_[file]; }

  // Opens a file by its place among the names. The first call creates it, and must have returned
  // before any process makes the second.
  File open(std::size_t file) const;
  // Several processes may write different parts of one file at once.
  void write(const File& file, std::uint64_t offset, std::string_view text) const;
  // Makes the files durable, and gives them their final names.
  void publish();

 private:
  std::string path_of(std::size_t file) const { return folder_ + '/' + names_[file]; }
  void sync_files() const;

  std::string folder_;
  bool sync_;
  std::vector<std::string> names_;
  workers::SharedArray<std::atomic<bool>> unpublished_;
};

}  // namespace pgpvac::row_export
