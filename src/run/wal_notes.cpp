#include "run/wal_notes.hpp"

#include <fmt/core.h>

#include <climits>

#include "base/text.hpp"
#include "commit/wal_folder.hpp"
#include "run/protection.hpp"

namespace pgpvac {
namespace {

using cluster::Cluster;

std::optional<std::string> note_on_lagging_slot(const Cluster& cluster,
                                                const commit::Retention& retention,
                                                std::uint64_t wal_bytes) {
  const std::int64_t limit =
      cluster.configuration.integer("max_slot_wal_keep_size", -1, INT_MAX, datadir::Unit::megabytes)
          .value_or(-1);
  if (!retention.has_slots() || limit < 0) return std::nullopt;
  const std::uint64_t lag = cluster.control().checkpoint_lsn() + wal_bytes - retention.oldest_slot;
  if (lag <= static_cast<std::uint64_t>(limit) << 20) return std::nullopt;
  return fmt::format(
      "A slot is {} behind after this run, which is past max_slot_wal_keep_size. Raise "
      "that setting before the server starts, or the slot may be invalidated.",
      human_bytes(lag));
}

bool loses_first_segment(const Cluster& cluster, const commit::Policy& policy,
                         std::uint64_t wal_bytes) {
  if (policy.dry_run) {
    return !policy.retention.keeps_all() &&
           wal_bytes > policy.checkpoint_bytes + policy.retention.keep_bytes;
  }
  const commit::WalFolder folder(cluster.directory);
  return !folder.has_segment(folder.layout().segment_of(cluster.control().checkpoint_lsn()));
}

std::optional<std::string> note_on_recycled_wal(const Cluster& cluster,
                                                const commit::Policy& policy,
                                                std::uint64_t wal_bytes) {
  if (cluster.control().wal_level() == WalLevel::minimal ||
      !loses_first_segment(cluster, policy, wal_bytes))
    return std::nullopt;
  const std::uint64_t allowed =
      max_wal_bytes(cluster.directory, cluster.configuration) + policy.retention.keep_bytes;
  const std::string reason =
      wal_bytes > allowed
          ? fmt::format("{} is more than max_wal_size plus wal_keep_size", human_bytes(wal_bytes))
          : "the disk is too small to keep it all";
  return policy.dry_run
             ? fmt::format(
                   "The start of the run's WAL would be recycled, because {}. A standby without "
                   "a slot could then not follow. To keep that WAL, {}.",
                   reason,
                   wal_bytes > allowed ? "raise wal_keep_size or make a slot" : "free some space")
             : fmt::format(
                   "The start of the run's WAL was recycled, because {}. A standby without a "
                   "slot cannot follow, and must be made anew.",
                   reason);
}

}  // namespace

std::vector<std::string> notes_on_wal(const Cluster& cluster, const commit::Policy& policy,
                                      std::uint64_t wal_bytes) {
  std::vector<std::string> notes;
  if (auto note = note_on_lagging_slot(cluster, policy.retention, wal_bytes))
    notes.push_back(*note);
  if (auto note = note_on_recycled_wal(cluster, policy, wal_bytes)) notes.push_back(*note);
  return notes;
}

}  // namespace pgpvac
