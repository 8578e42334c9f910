#include "run/wal_notes.hpp"

#include <fmt/core.h>

#include <climits>

#include "base/text.hpp"
#include "commit/wal_folder.hpp"
#include "run/protection.hpp"

namespace pgpvac {
namespace {

void note_lagging_slot(Report& report, const datadir::DataDirectory& directory,
                       const datadir::Configuration& configuration,
                       const commit::Retention& retention) {
  const std::int64_t limit =
      configuration.integer("max_slot_wal_keep_size", -1, INT_MAX, datadir::Unit::megabytes)
          .value_or(-1);
  if (!retention.has_slots() || limit < 0) return;
  const std::uint64_t lag =
      directory.control().checkpoint_lsn() + report.wal_bytes - retention.oldest_slot;
  if (lag <= static_cast<std::uint64_t>(limit) << 20) return;
  report.notes.push_back(
      fmt::format("A slot is {} behind after this run, which is past max_slot_wal_keep_size. Raise "
                  "that setting before the server starts, or the slot may be invalidated.",
                  human_bytes(lag)));
}

bool loses_first_segment(const Report& report, const datadir::DataDirectory& directory,
                         const commit::Policy& policy) {
  if (policy.dry_run) {
    return !policy.retention.keeps_all() &&
           report.wal_bytes > policy.checkpoint_bytes + policy.retention.keep_bytes;
  }
  const commit::WalFolder folder(directory);
  return !folder.has_segment(folder.layout().segment_of(directory.control().checkpoint_lsn()));
}

void note_recycled_wal(Report& report, const datadir::DataDirectory& directory,
                       const datadir::Configuration& configuration, const commit::Policy& policy) {
  if (directory.control().wal_level() == WalLevel::minimal ||
      !loses_first_segment(report, directory, policy))
    return;
  const std::uint64_t allowed =
      max_wal_bytes(directory, configuration) + policy.retention.keep_bytes;
  const std::string reason = report.wal_bytes > allowed
                                 ? fmt::format("{} is more than max_wal_size plus wal_keep_size",
                                               human_bytes(report.wal_bytes))
                                 : "the disk is too small to keep it all";
  report.notes.push_back(
      policy.dry_run
          ? fmt::format(
                "The start of the run's WAL would be recycled, because {}. A standby without "
                "a slot could then not follow. To keep that WAL, {}.",
                reason,
                report.wal_bytes > allowed ? "raise wal_keep_size or make a slot"
                                           : "free some space")
          : fmt::format("The start of the run's WAL was recycled, because {}. A standby without a "
                        "slot cannot follow, and must be made anew.",
                        reason));
}

}  // namespace

void add_wal_notes(Report& report, const datadir::DataDirectory& directory,
                   const datadir::Configuration& configuration, const commit::Policy& policy) {
  note_lagging_slot(report, directory, configuration, policy.retention);
  note_recycled_wal(report, directory, configuration, policy);
}

}  // namespace pgpvac
