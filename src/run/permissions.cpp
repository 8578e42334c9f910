#include "run/permissions.hpp"

#include <unistd.h>

#include <cerrno>
#include <set>

#include "commit/wal_folder.hpp"
#include "format/slru.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

// Returns whether there is such a file. One that is missing would be made in its folder.
bool require_writable(RunContext& context, const std::string& path) {
  if (::access(path.c_str(), R_OK | W_OK) == 0) return true;
  if (errno == ENOENT) return false;
  context.refuse(system_error("write", path, errno));
  return path_exists(path);
}

void require_fork(RunContext& context, const std::string& fork_path) {
  std::uint32_t segment = 0;
  while (require_writable(context, datadir::segment_path(fork_path, segment))) ++segment;
}

// An old segment of WAL is written too, once it has been recycled.
void require_logs(RunContext& context, const DataDirectory& directory) {
  const commit::WalFolder wal(directory);
  for (const std::uint64_t segment : wal.segments_from(0))
    require_writable(context, wal.segment_path(segment));
  require_writable(context, directory.wal_path("archive_status"));
  for (const char* folder : {"pg_commit_ts", "pg_multixact/members", "pg_multixact/offsets"})
    require_writable(context, directory.path(folder));

  // A run that takes an XID may start a page in these.
  const std::uint32_t next_xid = directory.control().checkpoint().next_xid.xid().value;
  for (const SlruLayout& log : {commit_log_of(directory.version()), kCommitTimestamps})
    require_writable(context, directory.path(log.segment_path(log.segment_of(next_xid))));
}

}  // namespace

void require_permissions(RunContext& context, const DataDirectory& directory,
                         std::span<const RelFileLocator> catalogs) {
  for (const RelFileLocator catalog : catalogs)
    require_fork(context, directory.fork_path(catalog, Fork::main));
  require_logs(context, directory);
}

void require_permissions(RunContext& context, const DataDirectory& directory,
                         const commit::Footprint& footprint) {
  for (const commit::RelationWrites& writes : footprint.relations) {
    const RelFileLocator& place = writes.locator;
    require_writable(context, directory.database_path(place.tablespace, place.database));
    for (const Fork fork : {Fork::main, Fork::free_space_map, Fork::visibility_map})
      require_fork(context, directory.fork_path(place, fork));
  }
  // An old file is only removed, unless its blocks are given back on the way.
  std::set<std::string> folders;
  for (const commit::Replacement& replaced : footprint.replacements) {
    const RelFileLocator& place = replaced.locator;
    folders.insert(directory.database_path(place.tablespace, place.database));
    if (context.options.low_space) require_fork(context, directory.fork_path(place, Fork::main));
  }
  for (const std::string& folder : folders) {
    require_writable(context, folder);
    require_writable(context, folder + "/" + RelationMapper::kFileName);
  }
  require_logs(context, directory);
}

void require_permissions(RunContext& context, const DataDirectory& directory,
                         const commit::Undo& undo) {
  std::set<std::string> folders{directory.root()};
  for (const auto& [name, writes] : undo.writes()) {
    require_writable(context, directory.path(name));
    folders.insert(parent_path(directory.path(name)));
  }
  for (const std::string& folder : folders) require_writable(context, folder);
}

}  // namespace pgpvac
