#include "run/disk_needs.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "base/file_space.hpp"
#include "commit/wal.hpp"

namespace pgpvac {
namespace {

using commit::Bound;
using commit::Footprint;
using commit::RelationWrites;
using datadir::DataDirectory;

// postmaster.pid, the marker, the journal's header, a page of pg_xact, and copies of pg_control.
constexpr std::uint64_t kOwnFilesBytes = std::uint64_t{48} << 10;
constexpr std::uint64_t kOwnFiles = 3;
// A filesystem that copies on write sets space aside for its own records before each write.
constexpr std::uint64_t kCopyingSlackBytes = std::uint64_t{2} << 20;

// With the headers of WAL records or of a journal's entries.
std::uint64_t with_headers(std::uint64_t bytes) {
  return bytes + bytes / 32;
}

class Disks {
 public:
  explicit Disks(const DataDirectory& directory) {
    DiskNeed& home = on(directory.root());
    home.fixed_bytes = kOwnFilesBytes;
    home.new_files = kOwnFiles;
  }

  DiskNeed& on(const std::string& folder) {
    DiskNeed*& known = by_folder_[folder];
    if (known != nullptr) return *known;
    const Filesystem filesystem = filesystem_of(folder);
    const auto found = std::ranges::find_if(
        needs_, [&](const DiskNeed& need) { return need.filesystem.device == filesystem.device; });
    known = found != needs_.end() ? &*found : &needs_.emplace_back(DiskNeed{folder, filesystem});
    return *known;
  }

  std::vector<DiskNeed> take() {
    for (DiskNeed& need : needs_) {
      if (need.copy_bytes > 0) need.fixed_bytes += kCopyingSlackBytes + need.copy_bytes / 256;
    }
    return {needs_.begin(), needs_.end()};
  }

 private:
  std::deque<DiskNeed> needs_;
  std::map<std::string, DiskNeed*> by_folder_;
};

// The new space that writing `pages` pages somewhere in a fork may take.
std::uint64_t copies_in_fork(const std::string& fork_path, std::uint64_t size,
                             std::uint64_t pages) {
  std::uint64_t space = 0;
  const std::uint64_t segments = std::max<std::uint64_t>(divide_up(size, kBlocksPerSegment), 1);
  for (std::uint32_t segment = 0; segment < segments && space < pages * kPageSize; ++segment)
    space += space_to_overwrite(datadir::segment_path(fork_path, segment));
  return std::min(space, pages * kPageSize);
}

std::uint64_t copies_in(const DataDirectory& directory, const RelationWrites& writes, Bound bound) {
  const std::uint64_t map_pages = writes.map_pages - writes.new_map_pages;
  if (bound == Bound::rough) return (writes.pages + map_pages) * kPageSize;
  std::uint64_t in_maps = 0;
  for (const Fork map : {Fork::free_space_map, Fork::visibility_map})
    in_maps += copies_in_fork(directory.fork_path(writes.locator, map), map_pages, map_pages);
  return copies_in_fork(directory.fork_path(writes.locator, Fork::main), writes.size,
                        writes.pages) +
         std::min(in_maps, map_pages * kPageSize);
}

std::uint64_t wal_written(const Footprint& footprint, const commit::Policy& policy) {
  constexpr std::uint64_t kLastCheckpointBytes = 2 * kPageSize;
  constexpr std::uint64_t kBytesWithoutPages = std::uint64_t{1} << 20;
  if (!policy.wal) return kLastCheckpointBytes;
  return kLastCheckpointBytes +
         with_headers(footprint.wal_bytes.value_or(footprint.bytes_written(true) +
                                                   footprint.new_bytes(true) + kBytesWithoutPages));
}

// Follows each filesystem's use through the run, to find its peak. Returns the pages that are
// dropped.
std::uint64_t add_replacements(const DataDirectory& directory, const Footprint& footprint,
                               Disks& disks) {
  constexpr std::uint64_t kForks = 4;
  struct Use {
    std::int64_t pages = 0;
    std::int64_t pages_after_step = 0;
    std::uint64_t files_in_step = 0;
    std::uint64_t most_files = 0;
  };
  std::map<DiskNeed*, Use> uses;
  std::uint64_t dropped = 0;
  for (const commit::Replacement& replaced : footprint.replacements) {
    DiskNeed& need =
        disks.on(directory.database_path(replaced.locator.tablespace, replaced.locator.database));
    Use& use = uses[&need];
    const std::int64_t peak = use.pages + static_cast<std::int64_t>(replaced.peak_pages);
    need.rewrite_bytes =
        std::max<std::uint64_t>(need.rewrite_bytes, std::max<std::int64_t>(peak, 0) * kPageSize);
    use.pages += replaced.kept_pages;
    use.pages_after_step += static_cast<std::int64_t>(replaced.new_pages - replaced.old_pages);
    use.files_in_step += kForks + replaced.new_pages / kBlocksPerSegment;
    use.most_files = std::max(use.most_files, use.files_in_step);
    dropped += replaced.old_pages;
    if (!replaced.ends_step) continue;
    for (auto& [disk, each] : uses) {
      each.pages = each.pages_after_step;
      each.files_in_step = 0;
    }
  }
  for (const auto& [disk, use] : uses) disk->new_files += use.most_files;
  disks.on(directory.root()).rewrite_bytes += footprint.scratch_bytes;
  return dropped;
}

// What a run's WAL does to pg_wal.
class WalGrowth {
 public:
  WalGrowth(const DataDirectory& directory, const Footprint& footprint,
            const commit::Policy& policy)
      : folder_(directory),
        policy_(policy),
        segment_(folder_.layout().segment_bytes()),
        start_(directory.control().checkpoint_lsn()),
        segments_(folder_.segments_from(0)),
        written_(wal_written(footprint, policy)),
        held_(written_) {
    // Checkpoints free whole segments, and each worker may be one batch past the budget.
    const std::uint64_t most_held = policy.checkpoint_bytes + policy.retention.keep_bytes +
                                    2 * segment_ + (std::uint64_t{policy.workers} << 19);
    if (!policy.retention.keeps_all()) held_ = std::min(held_, most_held);
  }

  void add_to(Disks& disks, Bound bound) const {
    DiskNeed& need = disks.on(folder_.path());
    need.has_wal = true;
    const std::uint64_t in_first_segment = segment_ - start_.value % segment_;
    const std::uint64_t ready =
        in_first_segment + segment_ * std::ranges::count_if(segments_, [&](std::uint64_t segment) {
                             return segment > folder_.layout().segment_of(start_);
                           });
    const std::uint64_t new_bytes = held_ <= ready ? 0 : align_up(held_ - ready, segment_);
    need.new_files += new_bytes / segment_;
    need.wal_bytes = std::min(new_bytes + copies(bound), written_ + segment_);
    // At each new segment, the run makes sure that it could still stop cleanly.
    if (policy_.wal && need.wal_bytes > 0 && written_ > in_first_segment)
      need.wal_bytes += commit::Wal::reserve_bytes(folder_.layout(), policy_.workers);
  }

  // An undo file gets what the WAL overwrites, and each segment that is recycled.
  std::uint64_t undo_bytes() const {
    return written_ + (may_recycle() ? written_ + segments_.size() * segment_ : 0);
  }

 private:
  bool may_recycle() const {
    return written_ >= policy_.checkpoint_bytes + policy_.retention.keep_bytes;
  }

  // A recycled segment is still the old file, and shares its extents as that did.
  std::uint64_t copies(Bound bound) const {
    std::uint64_t space = 0;
    for (const std::uint64_t segment : segments_) {
      const Lsn first = folder_.layout().start_of(segment);
      if (space >= written_) break;
      if (!may_recycle() && (first + segment_ <= start_ || first >= start_ + written_)) continue;
      space += bound == Bound::rough ? segment_ : space_to_overwrite(folder_.segment_path(segment));
    }
    return std::min(space, written_);
  }

  commit::WalFolder folder_;
  const commit::Policy& policy_;
  std::uint64_t segment_;
  Lsn start_;
  std::vector<std::uint64_t> segments_;
  std::uint64_t written_;
  std::uint64_t held_;  // the most that lies in pg_wal at once
};

}  // namespace

std::vector<DiskNeed> disk_needs(const DataDirectory& directory, const Footprint& footprint,
                                 Bound bound, const commit::Policy& policy,
                                 const std::string& undo_file) {
  Disks disks(directory);
  const WalGrowth wal(directory, footprint, policy);
  wal.add_to(disks, bound);

  std::map<std::pair<Oid, Oid>, DiskNeed*> by_database;
  std::uint64_t truncated_pages = add_replacements(directory, footprint, disks);
  for (const RelationWrites& writes : footprint.relations) {
    const auto [tablespace, database] =
        std::pair(writes.locator.tablespace, writes.locator.database);
    DiskNeed*& need = by_database[{tablespace, database}];
    if (need == nullptr) need = &disks.on(directory.database_path(tablespace, database));
    need->growth_bytes += writes.new_map_pages * kPageSize;
    need->new_files += writes.new_files;
    need->copy_bytes += copies_in(directory, writes, bound);
    truncated_pages += writes.truncated_pages;
  }

  const std::uint64_t unlogged = footprint.bytes_written(false);
  if (policy.wal) {
    // Each worker may add its pending batches to a journal that is already due to be emptied.
    const std::uint64_t pending = commit::kMostPendingBatches * commit::kBatchPages * kPageSize;
    disks.on(directory.root()).journal_bytes =
        with_headers(std::min(unlogged, commit::kMostJournalBytes + policy.workers * pending));
  }
  // A dry run gets here even if the undo file's folder is missing.
  if (!undo_file.empty() && path_exists(parent_path(undo_file))) {
    DiskNeed& need = disks.on(parent_path(undo_file));
    need.undo_bytes = with_headers(footprint.bytes_written(true) + unlogged +
                                   truncated_pages * kPageSize + wal.undo_bytes());
    need.fixed_bytes += kOwnFilesBytes;
    ++need.new_files;
  }
  return disks.take();
}

std::vector<DiskNeed> disk_needs(const DataDirectory& directory, const commit::Undo& undo) {
  Disks disks(directory);
  for (const auto& [name, writes] : undo.writes()) {
    const std::string path = directory.path(name);
    const std::optional<std::uint64_t> size = file_size(path);
    DiskNeed& need = disks.on(parent_path(path));
    if (!size && name.starts_with(directory.in_wal(""))) {
      // The run has renamed this segment. It comes back after its new name has been removed.
      need.wal_bytes = std::max(need.wal_bytes, writes.end);
      continue;
    }
    need.growth_bytes += writes.end - std::min(writes.end, size.value_or(0));
    need.new_files += size || writes.bytes == 0 ? 0 : 1;
    if (writes.bytes > 0) need.copy_bytes += std::min(writes.bytes, space_to_overwrite(path));
  }
  return disks.take();
}

}  // namespace pgpvac
