#include "run/protection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "commit/undo.hpp"

namespace pgpvac {
namespace {

std::uint64_t megabytes(const datadir::Configuration& configuration, const char* name,
                        std::int64_t fallback) {
  return static_cast<std::uint64_t>(
             configuration.integer(name, 0, INT_MAX, datadir::Unit::megabytes).value_or(fallback))
         << 20;
}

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

// A server starts with lz4 or zstd only if it was built with that. So the setting shows that this
// cluster's servers can replay such images.
Compression configured_compression(const cluster::Cluster& cluster) {
  const std::string word = ascii_lower(cluster.configuration.text("wal_compression").value_or(""));
  for (const Compression method : {Compression::pglz, Compression::lz4, Compression::zstd}) {
    if (cluster.version().has_lz4_and_zstd_images() && word == name_of(method)) return method;
  }
  return parse_boolean(word).value_or(false) ? Compression::pglz : Compression::none;
}

Compression compression_of(WalCompression wanted, const cluster::Cluster& cluster) {
  switch (wanted) {
    case WalCompression::automatic:
      return configured_compression(cluster);
    case WalCompression::off:
      return Compression::none;
    case WalCompression::pglz:
      return Compression::pglz;
    case WalCompression::lz4:
      return Compression::lz4;
    case WalCompression::zstd:
      return Compression::zstd;
  }
  throw Error("Options::wal_compression has a value that is not in its enum", "",
              "Set it to one of the values of WalCompression.");
}

// These two methods are options of the server's build.
void vet_compression(RunContext& context, const cluster::Cluster& cluster, Compression method) {
  if (method != Compression::lz4 && method != Compression::zstd) return;
  if (!cluster.version().has_lz4_and_zstd_images()) {
    throw Error(fmt::format("PostgreSQL {} cannot replay WAL that is compressed with {}",
                            cluster.version().major, name_of(method)),
                cluster.directory.root(), "Use --wal-compression pglz, or leave the flag out.");
  }
  if (method == configured_compression(cluster)) return;
  context.note(fmt::format(
      "Only a server that was built with {0} can replay this run's WAL. The cluster's "
      "wal_compression is not {0}, so make sure of that for its standbys and its restores.",
      name_of(method)));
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
         !list_directory(directory.path("pg_wal/archive_status")).empty();
}

commit::Retention read_retention(const datadir::DataDirectory& directory,
                                 const datadir::Configuration& configuration,
                                 const mvcc::Transactions& transactions) {
  commit::Retention retention{.archive = archives_wal(directory, configuration),
                              .summaries = directory.version().has_wal_summaries() &&
                                           configuration.boolean("summarize_wal").value_or(false),
                              .keep_bytes = megabytes(configuration, "wal_keep_size", 0)};
  for (const ReplicationSlot& slot : transactions.slots()) {
    retention.logical_slots |= slot.logical;
    if (slot.restart_lsn != Lsn{})
      retention.oldest_slot = std::min(retention.oldest_slot, slot.restart_lsn);
  }
  return retention;
}

std::uint64_t max_wal_bytes(const datadir::DataDirectory& directory,
                            const datadir::Configuration& configuration) {
  return std::max<std::uint64_t>(megabytes(configuration, "max_wal_size", 1024),
                                 std::uint64_t{2} * directory.control().wal_segment_bytes());
}

commit::Policy policy_with_wal(const RunContext& context, const cluster::Cluster& cluster) {
  const Options& options = context.options;
  commit::Policy policy{
      .dry_run = options.dry_run,
      .sync = options.sync,
      .compression = compression_of(options.wal_compression, cluster),
      .workers = context.jobs(),
      .checkpoint_bytes = max_wal_bytes(cluster.directory, cluster.configuration),
      .retention = read_retention(cluster.directory, cluster.configuration, cluster.transactions)};
  // Every build of the server replays pglz. Without syncs, or in memory, nobody waits for storage.
  if (options.wal_compression == WalCompression::automatic &&
      policy.compression == Compression::none && options.sync &&
      !filesystem_of(cluster.directory.path("pg_wal")).in_memory) {
    policy.compression = Compression::pglz;
    policy.compresses_only_if_waiting = true;
  }
  return policy;
}

commit::Policy choose_policy(RunContext& context, const cluster::Cluster& cluster) {
  const Options& options = context.options;
  commit::Policy policy = policy_with_wal(context, cluster);
  policy.wal = options.wal;
  vet_compression(context, cluster, policy.compression);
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
