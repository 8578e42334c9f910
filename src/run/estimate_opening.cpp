#include <fmt/core.h>

#include <algorithm>

#include "cluster/catalogs.hpp"
#include "datadir/file_status.hpp"
#include "datadir/lock_file.hpp"
#include "datadir/processes.hpp"
#include "datadir/standby.hpp"
#include "mvcc/recent_transactions.hpp"
#include "run/admission.hpp"
#include "run/estimate.hpp"
#include "run/opening.hpp"

namespace pgpvac {
namespace {

using catalog::Relation;
using cluster::Cluster;

// datadir/occupancy.hpp knows more, but its proofs take leases on the server's files and attach its
// shared memory. A wrong answer here costs only a note, or a temporary table that is not listed.
bool seems_in_use(const std::string& root) {
  const std::optional<datadir::LockFile> lock = datadir::LockFile::load(root);
  if (!lock) return false;
  const datadir::ProcessSearch processes = datadir::search_processes(root, lock->pid);
  if (processes.server || processes.suspect || lock->is_from_this_tool()) return true;
  const bool names_another =
      path_exists(lock->directory) && !datadir::is_same_file(lock->directory, root);
  return !processes.complete && !names_another;
}

bool has_temporary_file(const Cluster& cluster, const Relation& table) {
  constexpr std::string_view kPrefix = "temp_";  // of pg_temp_N and pg_toast_temp_N
  const std::size_t place = table.schema.rfind(kPrefix);
  return place != std::string::npos &&
         path_exists(fmt::format(
             "{}/t{}_{}",
             cluster.directory.database_path(table.locator.tablespace, table.locator.database),
             table.schema.substr(place + kPrefix.size()), table.locator.file_number.value));
}

// A server removes the files of all temporary tables when it starts, so an orphan has none. Nor has
// a table that was just dropped, whose row in pg_class may still seem live. Their ages tell them
// apart.
bool is_orphan(const Cluster& cluster, const Relation& table) {
  constexpr std::uint32_t kAgeThatMatters = 100'000;  // the least autovacuum_freeze_max_age
  return table.has_rows() && !has_temporary_file(cluster, table) &&
         table.statistics.frozen_xid.age_at(cluster.transactions.next_xid().xid()) >=
             kAgeThatMatters;
}

// Sessions drop their temporary tables when the server stops. A standby has the rows of its
// primary's, and no files that would tell them from orphans. They become orphans if it is promoted.
void forget_tables_of_live_sessions(const RunContext& context, Cluster& cluster) {
  const EstimateState& state = context.estimate;
  if (state.is_standby ? context.options.promote : !state.is_in_use) return;
  for (catalog::Database& database : cluster.databases) {
    std::erase_if(database.relations, [&](const auto& entry) {
      return entry.second.persistence == catalog::Persistence::temporary &&
             (state.is_standby || !is_orphan(cluster, entry.second));
    });
  }
}

// Recovery empties them, and the run then has nothing to do but to advance their horizons.
void leave_out_unlogged_tables(const RunContext& context, Cluster& cluster,
                               std::vector<catalog::TableRef>& tables) {
  const std::size_t count = std::erase_if(tables, [&](catalog::TableRef ref) {
    if (ref.table->persistence != catalog::Persistence::unlogged) return false;
    catalog::Statistics& statistics = cluster.databases[ref.database - cluster.databases.data()]
                                          .relations[ref.table->oid]
                                          .statistics;
    statistics.frozen_xid = cluster.transactions.next_xid().xid();
    statistics.min_multi = cluster.transactions.next_multi();
    return true;
  });
  if (count > 0) context.note("Unlogged tables are left out, because recovery empties them.");
}

Error with_advice_to_checkpoint(const Error& error) {
  const Failure& failure = error.failure();
  const bool is_unknown_name =
      failure.cause.starts_with("there is no ") || failure.cause.starts_with("no ");
  if (!is_unknown_name) return error;
  return {failure.cause, failure.place,
          failure.next_step + " If it is new or was just changed, run CHECKPOINT on the server."};
}

}  // namespace

std::unique_ptr<Cluster> open_for_estimate(RunContext& context) {
  EstimateState& state = context.estimate;
  state.is_in_use = seems_in_use(context.root);
  auto configuration = datadir::Configuration::load(context.root, context.options.config_file);
  datadir::DataDirectory directory(context.root);
  state.is_standby = is_standby(directory);
  foresee_admission(context, directory, configuration);

  if (const std::optional<Lsn> redo = cluster::find_unreplayed_wal(directory)) {
    const auto poll = [&] { context.runtime.requests.throw_if_stopping(); };
    return std::make_unique<Cluster>(
        directory, std::move(configuration), *redo,
        std::make_shared<const mvcc::RecentTransactions>(directory, *redo, poll));
  }
  state.clean_control = directory.control().data();
  state.is_in_use = false;  // a server or a run changes pg_control before any other file
  auto cluster = std::make_unique<Cluster>(std::move(directory), std::move(configuration));
  cluster->transactions.never_search();
  return cluster;
}

std::vector<catalog::TableRef> select_for_estimate(RunContext& context, Cluster& cluster) {
  const EstimateState& state = context.estimate;
  const catalog::Scope& scope = context.settings.scope;
  try {
    read_catalogs(cluster, scope.selection, context.problems);
    if (!state.clean_control) forget_tables_of_live_sessions(context, cluster);
    note_selection(context, cluster);
    auto tables = catalog::select_tables(cluster.databases, scope, cluster.transactions);
    if (!state.clean_control && (state.is_standby || !state.is_in_use))
      leave_out_unlogged_tables(context, cluster, tables);
    return tables;
  } catch (const Error& error) {
    if (!state.is_in_use) throw;
    throw with_advice_to_checkpoint(error);
  }
}

bool was_disturbed(const RunContext& context) {
  if (!context.estimate.clean_control) return false;
  try {
    return datadir::DataDirectory(context.root).control().data() != context.estimate.clean_control;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace pgpvac
