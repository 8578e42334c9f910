// The new space that a run takes on each filesystem: for WAL, new maps, pages that cannot be
// overwritten in place, the journal of unlogged tables, and the undo file.
#pragma once

#include "commit/footprint.hpp"
#include "commit/policy.hpp"
#include "commit/undo.hpp"

namespace pgpvac {

struct DiskNeed {
  std::string folder;  // the first one that was found to lie here
  Filesystem filesystem;

  std::uint64_t wal_bytes = 0;
  std::uint64_t growth_bytes = 0;   // files that grow or are new, such as maps
  std::uint64_t rewrite_bytes = 0;  // the most that new files take beside the old ones
  std::uint64_t copy_bytes = 0;     // see space_to_overwrite()
  std::uint64_t journal_bytes = 0;
  std::uint64_t undo_bytes = 0;
  // Taken whatever else the run writes: the lock, the marker, and the filesystem's own records.
  std::uint64_t fixed_bytes = 0;
  std::uint64_t new_files = 0;
  bool has_wal = false;

  std::uint64_t bytes() const {
    return wal_bytes + growth_bytes + rewrite_bytes + copy_bytes + journal_bytes + undo_bytes +
           fixed_bytes;
  }
  bool fits() const { return bytes() <= filesystem.available_bytes; }
};

// The data directory's filesystem comes first. With a rough bound, no page is taken to be
// overwritten in place. `undo_file` may be empty.
std::vector<DiskNeed> disk_needs(const datadir::DataDirectory& directory,
                                 const commit::Footprint& footprint, commit::Bound bound,
                                 const commit::Policy& policy, const std::string& undo_file);

std::vector<DiskNeed> disk_needs(const datadir::DataDirectory& directory, const commit::Undo& undo);

}  // namespace pgpvac
