#include "cluster/cluster.hpp"

#include <fmt/format.h>

#include "base/file.hpp"
#include "datadir/backup_label.hpp"
#include "mvcc/recent_transactions.hpp"

namespace pgpvac::cluster {
namespace {

std::uint32_t defer_cleanup_age(const Version& version,
                                const datadir::Configuration& configuration) {
  if (!version.has_defer_cleanup_age()) return 0;
  return static_cast<std::uint32_t>(
      configuration.integer("vacuum_defer_cleanup_age", 0, 1'000'000).value_or(0));
}

datadir::DataDirectory brought_up_to(FullXid next_xid, const datadir::DataDirectory& directory) {
  ControlData data = directory.control().data();
  data.checkpoint.next_xid = next_xid;
  // The fence of an interrupted run would have the caller finish that run.
  if (data.state == ClusterState::fenced) data.state = ClusterState::in_production;
  return {directory.root(), ControlFile(data, directory.version())};
}

}  // namespace

std::optional<Lsn> find_unreplayed_wal(const datadir::DataDirectory& directory) {
  const Lsn redo = directory.control().checkpoint().redo;
  const auto label = read_file(directory.path("backup_label"), std::size_t{1} << 20);
  if (!label) {
    if (directory.control().state() == ClusterState::shut_down) return std::nullopt;
    return redo;
  }
  // A backup's control file is copied last, and may name a later checkpoint than its label.
  const auto start = datadir::parse_backup_label(as_text(*label));
  return start ? std::min(redo, start->lsn) : redo;
}

Cluster::Cluster(datadir::DataDirectory clean_directory, datadir::Configuration its_configuration)
    : directory(std::move(clean_directory)),
      configuration(std::move(its_configuration)),
      transactions(directory, defer_cleanup_age(version(), configuration)) {}

Cluster::Cluster(datadir::DataDirectory any_directory, const catalog::DamageHandler& on_damage)
    : directory(std::move(any_directory)),
      configuration(),
      unreplayed_from(find_unreplayed_wal(directory)),
      transactions(directory, 0, on_damage) {}

Cluster::Cluster(const datadir::DataDirectory& unsettled_directory,
                 datadir::Configuration its_configuration, Lsn redo,
                 const std::shared_ptr<const mvcc::RecentTransactions>& recent)
    : directory(brought_up_to(recent->next_xid(), unsettled_directory)),
      configuration(std::move(its_configuration)),
      unreplayed_from(redo),
      transactions(directory, defer_cleanup_age(version(), configuration), [](const Damage&) {}) {
  transactions.take_as_unsettled(recent);
}

bool Cluster::has_recent_pages(const catalog::Relation& table) const {
  bool found = false;
  if (unreplayed_from) {
    catalog::scan_pages(lenient_source(), table.locator,
                        [&](BlockNumber, PageView page) { found |= is_recent(page); });
  }
  return found;
}

const Handler* Cluster::support_function(const catalog::Relation& index) const {
  const auto found = support_functions.find({index.locator.database, index.oid});
  return found != support_functions.end() ? &found->second : nullptr;
}

// Each database has a row for a shared catalog, and the oldest must be brought forward.
mvcc::Cutoffs Cluster::cutoffs_of(const catalog::Database& database,
                                  const catalog::Relation& table) const {
  const bool is_catalog = catalog::is_catalog(database, table);
  mvcc::Cutoffs cutoffs{transactions.oldest_xmin({table.locator.database, is_catalog}),
                        table.statistics.frozen_xid, table.statistics.min_multi};
  for (std::size_t i = 0; table.shared() && i < databases.size(); ++i) {
    if (const catalog::Relation* row = databases[i].find(table.oid)) {
      cutoffs.frozen_xid = older(cutoffs.frozen_xid, row->statistics.frozen_xid);
      cutoffs.min_multi = older(cutoffs.min_multi, row->statistics.min_multi);
    }
  }
  if (!transactions.is_possible({cutoffs.frozen_xid, cutoffs.min_multi})) {
    throw Damage(
        ProblemCode::relation_horizon,
        fmt::format("relfrozenxid is {} and relminmxid {}, but the next XID is {} and the next "
                    "multixact {}",
                    cutoffs.frozen_xid.value, cutoffs.min_multi.value,
                    transactions.next_xid().xid().value, transactions.next_multi().value));
  }
  return cutoffs;
}

mvcc::Horizons Cluster::oldest() const {
  const Checkpoint checkpoint = control().checkpoint();
  return {checkpoint.oldest_xid, checkpoint.oldest_multi.or_first()};
}

ClusterAges Cluster::ages(const Checkpoint& later) const {
  const Checkpoint before = control().checkpoint();
  const Xid next_xid = before.next_xid.xid();
  const MultiXactId next_multi = before.next_multi.or_first();
  return {before.oldest_xid.age_at(next_xid), later.oldest_xid.age_at(next_xid),
          before.oldest_multi.age_at(next_multi), later.oldest_multi.age_at(next_multi)};
}

}  // namespace pgpvac::cluster
