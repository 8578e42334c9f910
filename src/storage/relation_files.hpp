// The sizes of the files that a vacuum changes, and whether this user may change them.
#pragma once

#include <set>
#include <utility>

#include "base/error.hpp"
#include "datadir/data_directory.hpp"
#include "storage/file_listing.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::storage {

struct RelationFiles {
  std::string path;  // of the main fork
  BlockNumber end;
  // Nothing for a map that does not exist.
  std::optional<BlockNumber> free_space_map_end;
  std::optional<BlockNumber> visibility_map_end;
};

// With thousands of small relations, asking the kernel about their files takes a good part of the
// run. So for many relations it lists their folders; docs/performance.md has what that saves.
class RelationMeasurer {
 public:
  // `relations` is about how many will be measured.
  RelationMeasurer(const datadir::DataDirectory& directory, std::size_t relations);

  // Damage for a file that is missing or of the wrong size; an Error for one that cannot be read.
  // Only a table has a visibility map.
  RelationFiles measure(RelFileLocator relation, bool is_table);

  // For the first file or folder since the last call that can be read but not written. A dry run
  // can do without that right, so it is not thrown.
  std::optional<Error> take_write_error() { return std::exchange(write_error_, {}); }

 private:
  std::optional<BlockNumber> measure_map(const std::string& main_path, Fork fork);
  void check_access(const std::string& fork_path, const ForkSize& size);
  void check_access(const std::string& path);

  const datadir::DataDirectory& directory_;
  bool lists_folders_;
  FileListing listing_;
  // By tablespace and database.
  std::set<std::pair<Oid, Oid>> listed_folders_;
  std::set<std::pair<Oid, Oid>> writable_folders_;
  std::optional<Error> write_error_;
};

}  // namespace pgpvac::storage
