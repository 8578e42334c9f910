#include "run/protection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commit/undo.hpp"
#include "datadir/wal_sizes.hpp"
#include "run/wal_compression.hpp"

namespace pgpvac {
namespace {

void require_nobody_needs_wal(const commit::Retention& retention,
                              const mvcc::Transactions& transactions) {
  std::string dependants;
  const auto add = [&](const std::string& name) {
    dependants += (dependants.empty() ? "" : ", ") + name;
  };
  for (const ReplicationSlot& slot : transactions.slots())
    add(fmt::format("replication slot \"{}\"", slot.name));
  if (retention.archive) add("the WAL archive (archive_mode)");
  if (retention.summaries) add("incremental backups (summarize_wal)");
  if (dependants.empty()) return;
  throw Error(fmt::format("--no-wal would hide this run's changes from {}", dependants), "",
              "Leave --no-wal out. On a copy, or if you will make all standbys and backups anew, "
              "add --force.");
}

}  // namespace

bool archives_wal(const datadir::DataDirectory& directory,
                  const datadir::Configuration& configuration) {
  if (ascii_lower(configuration.text("archive_mode").value_or("off")) == "always" ||
      configuration.boolean("archive_mode").value_or(false)) {
    return true;
  }
  // Where the configuration was not found, the archiver's own traces still tell.
  return configuration.file().empty() &&
         !list_directory(directory.wal_path("archive_status")).empty();
}

commit::Retention read_retention(const datadir::DataDirectory& directory,
                                 const datadir::Configuration& configuration,
                                 const mvcc::Transactions& transactions) {
  commit::Retention retention{.archive = archives_wal(directory, configuration),
                              .summaries = directory.version().has_wal_summaries() &&
                                           configuration.boolean("summarize_wal").value_or(false),
                              .keep_bytes = datadir::wal_keep_size(directory, configuration)};
  for (const ReplicationSlot& slot : transactions.slots()) {
    retention.logical_slots |= slot.logical;
    if (slot.restart_lsn != Lsn{})
      retention.oldest_slot = std::min(retention.oldest_slot, slot.restart_lsn);
  }
  return retention;
}

std::uint64_t max_wal_bytes(const datadir::DataDirectory& directory,
                            const datadir::Configuration& configuration) {
  return std::max<std::uint64_t>(datadir::max_wal_size(directory, configuration),
                                 std::uint64_t{2} * directory.control().wal_segment_bytes());
}

commit::Policy policy_with_wal(const RunContext& context, const cluster::Cluster& cluster) {
  const Options& options = context.options;
  commit::Policy policy{
      .dry_run = options.dry_run,
      .sync = options.sync,
      .workers = context.jobs(),
      .checkpoint_bytes = max_wal_bytes(cluster.directory, cluster.configuration),
      .retention = read_retention(cluster.directory, cluster.configuration, cluster.transactions)};
  choose_wal_compression(options, cluster.directory, cluster.configuration, policy);
  return policy;
}

commit::Policy choose_policy(RunContext& context, const cluster::Cluster& cluster) {
  const Options& options = context.options;
  commit::Policy policy = policy_with_wal(context, cluster);
  policy.wal = options.wal;
  try {
    if (!options.wal && !options.force)
      require_nobody_needs_wal(policy.retention, cluster.transactions);
    if (!options.undo_file.empty()) commit::vet_new_undo_file(cluster.directory, options.undo_file);
  } catch (const Error& error) {
    context.refuse(error);
  }
  return policy;
}

}  // namespace pgpvac
