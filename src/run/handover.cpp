#include "run/handover.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "run/cumulative_update.hpp"
#include "run/follow_ups.hpp"

namespace pgpvac {
namespace {

// About four million tables and indexes.
constexpr std::size_t kMostStatisticsBytes = std::size_t{1} << 30;

constexpr std::string_view kStaleCounts =
    "n_dead_tup and last_vacuum may keep their old values, so autovacuum may visit a clean table "
    "once.";

std::string cause_and_place(const std::exception& error) {
  const Failure failure = describe(error);
  return failure.place.empty() ? failure.cause
                               : fmt::format("{} ({})", failure.cause, failure.place);
}

void save_statistics(const cumulative::Statistics& statistics,
                     const datadir::DataDirectory& directory, WriteAccess& access) {
  std::vector<commit::WholeFile> files;
  for (const cumulative::ChangedFile& file : statistics.changed_files())
    files.push_back({directory.path(file.path), directory.path(file.draft_path), file.bytes});
  if (!files.empty()) access.after_sessions(files);
}

// Returns the statistics, unless they cannot be read. A dry run changes them in memory only.
std::optional<cumulative::Statistics> update_statistics(RunContext& context,
                                                        const cluster::Cluster& cluster,
                                                        std::span<const TreatedTable> tables,
                                                        WriteAccess& access) {
  const cumulative::Layout* layout = cumulative::layout_of(cluster.version());
  if (layout == nullptr) return std::nullopt;
  const auto read = [&cluster](const std::string& path) {
    try {
      return read_file(cluster.directory.path(path), kMostStatisticsBytes);
    } catch (const Error& error) {
      throw Damage(ProblemCode::state_file, error.failure().cause);
    }
  };
  std::optional<cumulative::Statistics> statistics;
  try {
    statistics.emplace(*layout, read, std::chrono::system_clock::now());
    // VACUUM reports nothing either if the server does not count.
    if (!cluster.configuration.boolean("track_counts").value_or(true)) return statistics;
    enter_into_statistics(tables, *statistics);
    for (const auto& [path, reason] : statistics->unknown_files()) {
      context.note(fmt::format("The cumulative statistics in {} are left alone: {}. {}", path,
                               reason, kStaleCounts));
    }
    if (!context.options.dry_run) save_statistics(*statistics, cluster.directory, access);
  } catch (const std::exception& error) {
    context.note(fmt::format("The cumulative statistics could not be updated: {}. {}",
                             cause_and_place(error), kStaleCounts));
    if (error_number_of(error) == ENOMEM) statistics.reset();  // an edit may be half done
  }
  return statistics;
}

}  // namespace

void hand_over(RunContext& context, const cluster::Cluster& cluster, WriteAccess& access) {
  // Beside a running server, there are no statistics in pg_stat to judge by.
  if (access.has_failed() || context.options.estimate) return;
  const double start = context.seconds();
  try {
    const std::vector<TreatedTable> tables = treated_tables(context.ledger, cluster);
    if (tables.empty()) return;
    auto statistics = update_statistics(context, cluster, tables, access);
    context.ledger.follow_ups =
        find_follow_ups(cluster, tables, statistics ? &*statistics : nullptr);
  } catch (const std::exception& error) {
    context.note(fmt::format(
        "What is left to the server is not known, and the cumulative statistics may be out of "
        "date: {}.",
        cause_and_place(error)));
  }
  context.ledger.seconds_shutting_down += context.seconds() - start;
}

}  // namespace pgpvac
