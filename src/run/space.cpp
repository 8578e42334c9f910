#include "run/space.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "commit/space_watch.hpp"

namespace pgpvac {
namespace {

using commit::Bound;
using commit::Footprint;
using commit::Policy;
using datadir::DataDirectory;

bool all_fit(std::span<const DiskNeed> needs) {
  return std::ranges::all_of(needs, &DiskNeed::fits);
}

// Enters the greatest needs in the policy, and returns the least space that is left over.
std::uint64_t set_aside(std::span<const DiskNeed> needs, Policy& policy) {
  std::uint64_t least = UINT64_MAX;
  for (const DiskNeed& need : needs) {
    least = std::min(least, need.fits() ? need.filesystem.available_bytes - need.bytes() : 0);
    policy.needed_bytes = std::max(policy.needed_bytes, need.bytes());
    policy.needed_files = std::max(policy.needed_files, need.new_files);
  }
  return least;
}

// As in " (80 MB for WAL, 3 MB for the undo file)".
std::string parts_of(const DiskNeed& need) {
  std::vector<std::string> parts;
  const auto add = [&](std::uint64_t bytes, std::string_view purpose) {
    if (bytes > 0) parts.push_back(fmt::format("{} for {}", human_bytes(bytes), purpose));
  };
  add(need.wal_bytes, "WAL");
  add(need.growth_bytes, "files that grow or are new");
  add(need.rewrite_bytes, "the new files of a rewrite");
  add(need.copy_bytes, "pages that the filesystem copies on write");
  add(need.journal_bytes, "the journal of unlogged tables");
  add(need.undo_bytes, "the undo file");
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

std::string lack_of_space(const DiskNeed& need) {
  return fmt::format("too little disk space: the run may need {}{}, and {} is free",
                     human_bytes(need.bytes()), parts_of(need),
                     human_bytes(need.filesystem.available_bytes));
}

void require_inodes(RunContext& context, std::span<const DiskNeed> needs) {
  for (const DiskNeed& need : needs) {
    if (need.new_files <= need.filesystem.available_files) continue;
    context.refuse({fmt::format("too few inodes: the run may make {} files, and the filesystem has "
                                "room for {}",
                                need.new_files, need.filesystem.available_files),
                    need.folder, "Remove some files there, but none in pg_wal, and run again."});
  }
}

// Only those ways out that help on this disk.
Error refusal(const Options& options, const DiskNeed& need, const Policy& policy,
              std::string_view on_force) {
  const commit::Retention& retention = policy.retention;
  const bool for_wal = options.wal && need.wal_bytes > 0;
  std::string cause = lack_of_space(need);
  if (for_wal && (retention.keeps_all() || retention.keep_bytes > 0))
    cause += "; its WAL must be kept for an archive, a slot, summaries or wal_keep_size";

  std::string step = "Free some space, but remove nothing from pg_wal; or select fewer tables.";
  if (need.rewrite_bytes > 0 && !options.low_space)
    step += " Or use --low-space, which gives old blocks back on the way.";
  if (need.undo_bytes > 0) step += " Or put the undo file on another disk.";
  if (need.has_wal) step += " Or move pg_wal to another disk, and leave a link in its place.";
  if (for_wal || need.journal_bytes > 0) {
    step += fmt::format(
        " Or use --no-wal{}, after which standbys and backups must be made anew: with an "
        "--undo-file on another disk, or without one if the cluster can be copied again.",
        retention.keeps_all() ? " --force" : "");
  }
  return {cause, need.folder, fmt::format("{} --dry-run gives the exact need{}", step, on_force)};
}

// A run that is told to stop has yet to write each worker's two last batches, and `stop_pages`.
commit::WatchedDisk watch_of(const DiskNeed& need, const Footprint& footprint,
                             const Policy& policy) {
  const std::uint64_t pages =
      std::uint64_t{policy.workers} * 2 * commit::kBatchPages + footprint.stop_pages;
  const std::uint64_t bytes = pages * (kPageSize + kPageSize / 32);
  commit::WatchedDisk disk{.folder = need.folder, .has_undo_file = need.undo_bytes > 0};
  const auto add = [&](std::uint64_t whole_need, unsigned copies) {
    if (whole_need > 0) disk.copies += copies;
    disk.stop_bytes += std::min(whole_need, copies * bytes);
  };
  add(need.growth_bytes + need.copy_bytes, 1);
  add(need.journal_bytes, 1);
  add(need.undo_bytes, policy.wal ? 2 : 1);  // the old page, and the old WAL under its image
  disk.stop_bytes += need.fixed_bytes;
  // Each batch's WAL ends on a page boundary, and the catalogs' records come on top.
  if (need.has_wal) disk.stop_wal_bytes = policy.wal ? bytes + (1U << 20) : 2 * kPageSize;
  return disk;
}

// The first disk on which the run could not even stop cleanly, if there is one.
const DiskNeed* first_without_reserve(const DataDirectory& directory,
                                      std::span<const DiskNeed> needs, const Footprint& footprint,
                                      const Policy& policy) {
  const commit::WalFolder wal(directory);
  for (const DiskNeed& need : needs) {
    if (!need.fits() && need.filesystem.available_bytes <
                            commit::SpaceWatch::reserve(watch_of(need, footprint, policy), wal,
                                                        directory.control().checkpoint_lsn()))
      return &need;
  }
  return nullptr;
}

// Halves the WAL between checkpoints until the WAL's disk has room. Recycling costs a standby its
// WAL, and can even take space: in an undo file, or where segments are shared. So a smaller budget
// is taken only if it needs less.
std::vector<DiskNeed> fit_checkpoints(const RunContext& context, const DataDirectory& directory,
                                      const Footprint& footprint, Policy& policy) {
  const auto needs_under = [&](const Policy& tried) {
    return disk_needs(directory, footprint, Bound::close, tried, context.options.undo_file);
  };
  const auto for_wal = [](const std::vector<DiskNeed>& needs) {
    return *std::ranges::find_if(needs, &DiskNeed::has_wal);
  };
  std::vector<DiskNeed> best = needs_under(policy);
  if (!policy.wal || policy.retention.keeps_all()) return best;
  const std::uint64_t least = std::uint64_t{2} * directory.control().wal_segment_bytes();
  for (Policy tried = policy; !for_wal(best).fits() && (tried.checkpoint_bytes /= 2) >= least;) {
    std::vector<DiskNeed> needs = needs_under(tried);
    if (for_wal(needs).bytes() >= for_wal(best).bytes()) continue;
    best = std::move(needs);
    policy.checkpoint_bytes = tried.checkpoint_bytes;
  }
  return best;
}

// For a run that may not fit.
void refuse_or_watch(RunContext& context, const DataDirectory& directory,
                     const Footprint& footprint, std::span<const DiskNeed> needs,
                     IfItMayNotFit choice, Policy& policy) {
  const auto refuse = [&](const DiskNeed& need, std::string_view on_force) {
    context.refuse(refusal(context.options, need, policy, on_force));
  };
  const DiskNeed& too_small = *std::ranges::find_if_not(needs, &DiskNeed::fits);
  if (choice == IfItMayNotFit::refuse_even_if_forced) return refuse(too_small, ".");

  // Fewer workers need less room to stop.
  Policy careful = policy;
  while (careful.workers > 1 &&
         first_without_reserve(directory, needs, footprint, careful) != nullptr)
    careful.workers /= 2;
  if (const DiskNeed* full = first_without_reserve(directory, needs, footprint, careful))
    return refuse(*full, ". This much is too little even for --force, which needs room to stop.");
  if (choice == IfItMayNotFit::refuse)
    return refuse(too_small, ", and --force goes ahead and stops cleanly before the disk is full.");

  policy.workers = careful.workers;
  context.runtime.allowance.lower_jobs(policy.workers, "A disk is nearly full");
  for (const DiskNeed& need : needs) {
    if (!need.fits()) policy.watched_disks.push_back(watch_of(need, footprint, policy));
  }
}

}  // namespace

std::uint64_t fit_into_space(RunContext& context, const DataDirectory& directory,
                             const std::function<Footprint(Bound)>& most, IfItMayNotFit choice,
                             Policy& policy) {
  policy.watched_disks.clear();
  const auto is_ample = [](const DiskNeed& need) {
    return need.fits() && need.new_files <= need.filesystem.available_files;
  };
  const std::vector<DiskNeed> rough =
      disk_needs(directory, most(Bound::rough), Bound::rough, policy, context.options.undo_file);
  if (std::ranges::all_of(rough, is_ample)) return set_aside(rough, policy);

  const Footprint footprint = most(Bound::close);
  const std::vector<DiskNeed> needs = fit_checkpoints(context, directory, footprint, policy);
  require_inodes(context, needs);
  if (!all_fit(needs)) refuse_or_watch(context, directory, footprint, needs, choice, policy);
  return set_aside(needs, policy);
}

void require_space(RunContext& context, std::span<const DiskNeed> needs) {
  require_inodes(context, needs);
  for (const DiskNeed& need : needs) {
    if (need.fits()) continue;
    context.refuse({lack_of_space(need), need.folder,
                    "Free some space there, but remove nothing from pg_wal, and run again."});
  }
}

}  // namespace pgpvac
