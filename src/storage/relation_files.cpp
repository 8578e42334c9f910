#include "storage/relation_files.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"

namespace pgpvac::storage {
namespace {

// From here on, one listing of a folder is cheaper than asking for each file that is not there.
constexpr std::size_t kFewestForListing = 100;

}  // namespace

RelationMeasurer::RelationMeasurer(const datadir::DataDirectory& directory, std::size_t relations)
    : directory_(directory), lists_folders_(relations >= kFewestForListing) {}

RelationFiles RelationMeasurer::measure(RelFileLocator relation, bool is_table) {
  RelationFiles files{directory_.fork_path(relation, Fork::main)};
  const std::pair folder(relation.tablespace, relation.database);
  if (lists_folders_ && listed_folders_.insert(folder).second)
    listing_.add_folder(parent_path(files.path));

  const ForkSize size = measure_fork(files.path, &listing_);
  if (!size.exists) throw Damage(ProblemCode::file_missing, files.path + " is missing");
  if (size.damage) throw Damage(*size.damage);
  files.end = size.end;
  if (size.end.value == 0) return files;  // nothing of it will be written

  if (!writable_folders_.contains(folder)) {
    check_access(parent_path(files.path));
    if (!write_error_) writable_folders_.insert(folder);
  }
  check_access(files.path, size);
  files.free_space_map_end = measure_map(files.path, Fork::free_space_map);
  if (is_table) files.visibility_map_end = measure_map(files.path, Fork::visibility_map);
  return files;
}

std::optional<BlockNumber> RelationMeasurer::measure_map(const std::string& main_path, Fork fork) {
  const std::string path = datadir::fork_path(main_path, fork);
  const ForkSize size = measure_fork(path, &listing_);
  if (!size.exists) return std::nullopt;
  check_access(path, size);
  return size.end;
}

void RelationMeasurer::check_access(const std::string& fork_path, const ForkSize& size) {
  const std::uint32_t last = (std::max(size.end.value, 1U) - 1) / kBlocksPerSegment;
  for (std::uint32_t segment = 0; segment <= last; ++segment)
    check_access(datadir::segment_path(fork_path, segment));
}

void RelationMeasurer::check_access(const std::string& path) {
  if (::access(path.c_str(), R_OK | W_OK) == 0) return;
  const int error_number = errno;
  if (error_number == ENOENT) throw Damage(ProblemCode::file_missing, path + " is missing");
  if (::access(path.c_str(), R_OK) != 0) throw system_error("read", path, errno);
  if (!write_error_) write_error_ = system_error("write", path, error_number);
}

}  // namespace pgpvac::storage
