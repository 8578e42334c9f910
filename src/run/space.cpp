#include "run/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "datadir/relation_fork.hpp"
#include "format/maps.hpp"

namespace pgpvac {
namespace {

using vacuum::TableJob;

// Bytes of pages that a run writes.
struct Volume {
  std::uint64_t logged = 0;
  std::uint64_t unlogged = 0;

  void add(const TableJob& job, std::uint64_t pages) {
    (job.logged() ? logged : unlogged) += pages * kPageSize;
  }
};

std::uint64_t map_pages(const TableJob& job) {
  return job.end.value == 0
             ? 0
             : free_space_map::page_count(job.end) + visibility_map::page_count(job.end);
}

// The pages that the visibility map does not rule out. It is only an estimate, so it is not
// verified.
std::uint64_t unfrozen_pages(const TableJob& job) {
  datadir::ForkReader map(datadir::fork_path(job.path, Fork::visibility_map),
                          job.visibility_map_end.value_or(BlockNumber{}));
  std::vector<std::uint8_t> bits(visibility_map::kBlocksPerPage);
  std::uint64_t frozen = 0;
  Page page;
  for (BlockNumber block; job.settings.skip_pages && block < map.end(); ++block) {
    map.read(block, page);
    visibility_map::decode(page.view(), bits);
    frozen += std::count(bits.begin(), bits.end(), visibility_map::kBothBits);
  }
  return job.end.value - std::min<std::uint64_t>(frozen, job.end.value);
}

Volume most_volume(const vacuum::Plan& plan, bool read_maps) {
  Volume volume;
  for (const TableJob& job : plan.tables) {
    const std::uint64_t pages = job.skipped ? 0 : read_maps ? unfrozen_pages(job) : job.end.value;
    if (pages > 0)
      volume.add(job, pages + map_pages(job) + (job.keeps_dead ? 0 : job.index_blocks));
  }
  return volume;
}

// New bytes, by filesystem.
class Needs {
 public:
  struct Need {
    std::string folder;
    std::uint64_t available = 0;
    std::uint64_t bytes = 0;
  };

  Needs(const RunContext& context, const vacuum::Subject& subject, const vacuum::Plan& plan,
        const commit::Policy& policy, Volume volume) {
    const datadir::DataDirectory& directory = subject.directory;
    std::map<std::pair<Oid, Oid>, std::uint64_t> new_maps;
    for (const TableJob& job : plan.tables) {
      // A table that was never vacuumed has no all-visible page, and perhaps no maps.
      const RelFileLocator& place = job.relation->locator;
      if (!job.skipped && job.relation->statistics.all_visible == 0)
        new_maps[{place.tablespace, place.database}] += map_pages(job);
    }
    for (const auto& [place, pages] : new_maps)
      on(directory.database_path(place.first, place.second)).bytes += pages * kPageSize;
    if (policy.wal)
      on(directory.root()).bytes += std::min(
          volume.unlogged, commit::kMostJournalBytes + (std::uint64_t{policy.workers} << 24));
    // It holds the old WAL as well as the old pages.
    if (!context.options.undo_file.empty()) {
      on(parent_path(context.options.undo_file)).bytes +=
          volume.logged * (policy.wal ? 2 : 1) + volume.unlogged;
    }
  }

  Need& on(const std::string& folder) {
    const Filesystem filesystem = filesystem_of(folder);
    return needs_.try_emplace(filesystem.device, Need{folder, filesystem.available_bytes})
        .first->second;
  }
  const Need* first_unmet() const {
    for (const auto& [device, need] : needs_) {
      if (need.bytes > need.available) return &need;
    }
    return nullptr;
  }
  std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (const auto& [device, need] : needs_) sum += need.bytes;
    return sum;
  }

 private:
  std::map<std::uint64_t, Need> needs_;
};

class WalSpace {
 public:
  WalSpace(const datadir::DataDirectory& directory, const commit::Policy& policy)
      : folder_(directory), policy_(policy), segment_(folder_.layout().segment_bytes()) {
    const Lsn end = directory.control().checkpoint_lsn();
    const std::uint64_t segments = folder_.segments_from(folder_.layout().segment_of(end)).size();
    ready_ = segments * segment_ - end.value % segment_;
    const std::uint64_t reserve = commit::Wal::reserve_bytes(folder_.layout(), policy.workers);
    can_stop_ = folder_.room_after(folder_.layout().segment_of(end), reserve) >= reserve;
  }

  const std::string& folder() const { return folder_.path(); }
  std::uint64_t least_checkpoint_bytes() const { return 2 * segment_; }
  // Whether a run that finds the disk filling up could still end cleanly.
  bool can_stop() const { return can_stop_; }

  // New bytes, beyond the segments that lie ready.
  std::uint64_t need(std::uint64_t wal_bytes, std::uint64_t checkpoint_bytes) const {
    std::uint64_t held = policy_.wal ? wal_bytes + wal_bytes / 32 + (1U << 20) : 2 * kPageSize;
    if (!policy_.retention.keeps_all()) held = std::min(held, checkpoint_bytes + overhead());
    return held <= ready_ ? 0
                          : align_up(held - ready_, segment_) +
                                commit::Wal::reserve_bytes(folder_.layout(), policy_.workers);
  }

 private:
  // Checkpoints free whole segments, and each worker may be one batch past the budget.
  std::uint64_t overhead() const {
    return policy_.retention.keep_bytes + 2 * segment_ + (std::uint64_t{policy_.workers} << 19);
  }

  commit::WalFolder folder_;
  const commit::Policy& policy_;
  std::uint64_t segment_;
  std::uint64_t ready_;
  bool can_stop_;
};

}  // namespace

void fit_into_space(const RunContext& context, const vacuum::Subject& subject,
                    const vacuum::Plan& plan, commit::Policy& policy) {
  if (policy.dry_run) return;
  const WalSpace wal(subject.directory, policy);
  for (const bool read_maps : {false, true}) {
    const Volume volume = most_volume(plan, read_maps);
    Needs needs(context, subject, plan, policy, volume);
    Needs::Need& for_wal = needs.on(wal.folder());
    while (read_maps && policy.checkpoint_bytes / 2 >= wal.least_checkpoint_bytes() &&
           for_wal.bytes + wal.need(volume.logged, policy.checkpoint_bytes) > for_wal.available) {
      policy.checkpoint_bytes /= 2;
    }
    for_wal.bytes += wal.need(volume.logged, policy.checkpoint_bytes);
    const Needs::Need* unmet = needs.first_unmet();
    const bool forceable = wal.can_stop() || !policy.wal;
    if (unmet == nullptr || (read_maps && context.options.force && forceable)) return;
    if (!read_maps) continue;
    const bool kept = unmet == &for_wal && policy.wal &&
                      (policy.retention.keeps_all() || policy.retention.keep_bytes > 0);
    throw Error(
        fmt::format(
            "too little disk space: the run may need {}, and {} is free{}",
            human_bytes(unmet->bytes), human_bytes(unmet->available),
            kept ? "; its WAL must be kept for an archive, a slot, summaries or wal_keep_size"
                 : ""),
        unmet == &for_wal ? wal.folder() : unmet->folder,
        fmt::format("Free some space, or select fewer tables. --dry-run gives the exact need{}.",
                    forceable
                        ? ", and --force goes ahead and stops cleanly before the WAL fills the disk"
                        : ""));
  }
}

void report_space(RunContext& context, const vacuum::Subject& subject, const vacuum::Plan& plan,
                  const commit::Policy& policy) {
  Report& report = context.report;
  const std::int64_t slot_limit =
      subject.configuration.integer("max_slot_wal_keep_size", -1, INT_MAX, datadir::Unit::megabytes)
          .value_or(-1);
  const Lsn end = subject.directory.control().checkpoint_lsn() + report.wal_bytes;
  if (policy.retention.has_slots() && slot_limit >= 0 &&
      end - policy.retention.oldest_slot > static_cast<std::uint64_t>(slot_limit) << 20) {
    report.notes.push_back(fmt::format(
        "A slot is {} behind after this run, which is past max_slot_wal_keep_size. Raise "
        "that setting before the server starts, or the slot may be invalidated.",
        human_bytes(end - policy.retention.oldest_slot)));
  }
  if (!policy.dry_run) return;

  Volume volume;
  for (const TableJob& job : plan.tables) {
    const TableReport& table = report.tables.at(job.number);
    volume.add(job, table.pages_written + table.map_pages_written);
    for (const IndexReport& index : table.indexes) volume.add(job, index.pages_written);
  }
  report.space_needed_bytes =
      Needs(context, subject, plan, policy, volume).total() +
      WalSpace(subject.directory, policy).need(report.wal_bytes, policy.checkpoint_bytes);
  // The dry run did all the reading and computing. What is left is writing, at a modest disk's
  // rate.
  const double bytes_per_second = filesystem_of(subject.directory.root()).in_memory ? 4e9 : 400e6;
  const std::uint64_t written =
      volume.logged + volume.unlogged * (policy.wal ? 2 : 1) + report.wal_bytes;
  report.estimated_seconds = context.seconds() + static_cast<double>(written) / bytes_per_second;
}

}  // namespace pgpvac
