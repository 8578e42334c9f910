#include "modes/vacuum/relation_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <set>
#include <system_error>

#include "base/error.hpp"
#include "format/maps.hpp"
#include "storage/file_listing.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::vacuum {
namespace {

using catalog::Relation;

constexpr std::size_t kFewestForListing = 100;
constexpr std::size_t kFewestForTrust = 1000;
constexpr std::size_t kFewestPerThread = 500;

using Folder = std::pair<Oid, Oid>;  // tablespace and database

Folder folder_of(const Relation& relation) {
  return {relation.locator.tablespace, relation.locator.database};
}

storage::FileListing list_folders(const datadir::DataDirectory& directory,
                                  std::span<const Relation* const> relations) {
  std::set<Folder> folders;
  for (const Relation* relation : relations) folders.insert(folder_of(*relation));
  storage::FileListing listing;
  for (const auto& [tablespace, database] : folders)
    listing.add_folder(directory.database_path(tablespace, database));
  return listing;
}

// One thread's.
class Measurer {
 public:
  Measurer(const datadir::DataDirectory& directory, const storage::FileListing* listing,
           bool trusts_mode)
      : directory_(directory), listing_(listing), trusts_mode_(trusts_mode) {}

  Measured measure(const Relation& relation) {
    Measured result{{&relation, directory_.fork_path(relation.locator, Fork::main)}};
    try {
      measure_forks(result.files);
    } catch (const std::exception&) {
      result.failure = std::current_exception();
    }
    return result;
  }

 private:
  void measure_forks(RelationFiles& files) {
    const storage::ForkSize size = storage::measure_fork(files.path, listing_, &shortcut_);
    if (!size.exists) throw Damage(ProblemCode::file_missing, files.path + " is missing");
    if (size.damage) throw Damage(*size.damage);
    files.end = size.end;
    if (size.end.value == 0) return;
    if (const Folder folder = folder_of(*files.relation); !permitted_.contains(folder)) {
      check_access(files, parent_path(files.path));
      if (!files.write_error) permitted_.insert(folder);
    }
    check_access(files, files.path, size);
    files.free_space_map_end = measure_map(files, Fork::free_space_map);
    if (files.relation->has_rows())
      files.visibility_map_end = measure_map(files, Fork::visibility_map);
  }

  std::optional<BlockNumber> measure_map(RelationFiles& files, Fork fork) {
    const std::string path = datadir::fork_path(files.path, fork);
    const storage::ForkSize size = storage::measure_fork(path, listing_, &shortcut_);
    if (!size.exists) return std::nullopt;
    check_access(files, path, size);
    return size.end;
  }

  // With many relations, the folder's permission and the file's mode have to do.
  void check_access(RelationFiles& files, const std::string& fork_path,
                    const storage::ForkSize& size) const {
    if (trusts_mode_ && size.plainly_writable) return;
    const std::uint32_t last = (std::max(size.end.value, 1U) - 1) / kBlocksPerSegment;
    for (std::uint32_t segment = 0; segment <= last; ++segment)
      check_access(files, datadir::segment_path(fork_path, segment));
  }

  static void check_access(RelationFiles& files, const std::string& path) {
    if (::access(path.c_str(), R_OK | W_OK) == 0) return;
    const int error_number = errno;
    if (::access(path.c_str(), R_OK) != 0) throw system_error("read", path, errno);
    if (!files.write_error)
      files.write_error = std::make_exception_ptr(system_error("write", path, error_number));
  }

  const datadir::DataDirectory& directory_;
  const storage::FileListing* listing_;
  bool trusts_mode_;
  FolderShortcut shortcut_;
  std::set<Folder> permitted_;
};

}  // namespace

std::uint64_t RelationFiles::map_pages() const {
  if (end.value == 0) return 0;
  return free_space_map::page_count(end) +
         (relation->has_rows() ? visibility_map::page_count(end) : 0);
}

std::vector<Measured> measure_relations(const datadir::DataDirectory& directory,
                                        std::span<const Relation* const> relations,
                                        unsigned most_threads) {
  const std::size_t count = relations.size();
  std::optional<storage::FileListing> listing;
  if (count >= kFewestForListing) listing = list_folders(directory, relations);

  std::vector<Measured> results(count);
  const std::size_t shares = std::clamp<std::size_t>(count / kFewestPerThread, 1, most_threads);
  const auto measure_share = [&](std::size_t share) {
    Measurer measurer(directory, listing ? &*listing : nullptr, count >= kFewestForTrust);
    for (std::size_t i = count * share / shares; i < count * (share + 1) / shares; ++i)
      results[i] = measurer.measure(*relations[i]);
  };
  std::vector<std::future<void>> others;
  for (std::size_t share = 1; share < shares; ++share) {
    try {
      others.push_back(std::async(std::launch::async, measure_share, share));
    } catch (const std::system_error&) {  // a limit or a sandbox allows no thread
      measure_share(share);
    }
  }
  measure_share(0);
  for (std::future<void>& other : others) other.get();
  return results;
}

}  // namespace pgpvac::vacuum
