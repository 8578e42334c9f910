// A cluster, opened once for the whole run. Workers inherit it by forking.
#pragma once

#include "catalog/catalog.hpp"
#include "datadir/configuration.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::cluster {

// Where recovery would start to replay the WAL. Nothing if the files are complete.
std::optional<Lsn> find_unreplayed_wal(const datadir::DataDirectory& directory);

struct Cluster {
  // Strictly, for a mode that writes. The directory is shut down cleanly. A damaged file of a slot
  // or a prepared transaction is an Error, because no horizon is known without it.
  Cluster(datadir::DataDirectory clean_directory, datadir::Configuration its_configuration);
  // Leniently, for a mode that only reads. The directory may be in any state, such a file goes to
  // `on_damage`, and the configuration stays empty.
  Cluster(datadir::DataDirectory any_directory, const catalog::DamageHandler& on_damage);
  // For an estimate of a cluster whose WAL from `redo` on is not in its files, because it is
  // running or has crashed. Nothing that is read from it counts as damage. Its control() is not the
  // file's: it has the next XID that `recent` has found.
  Cluster(const datadir::DataDirectory& unsettled_directory,
          datadir::Configuration its_configuration, Lsn redo,
          const std::shared_ptr<const mvcc::RecentTransactions>& recent);

  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  const datadir::DataDirectory directory;
  const datadir::Configuration configuration;
  // Set unless the files are complete: recovery would replay the WAL from here.
  const std::optional<Lsn> unreplayed_from;
  mutable mvcc::Transactions transactions;   // looking a transaction up fills its caches
  std::vector<catalog::Database> databases;  // empty until cluster/catalogs.hpp reads them
  // By the OIDs of the database and the index; see support_function().
  std::map<std::pair<Oid, Oid>, Handler> support_functions;

  const Version& version() const { return directory.version(); }
  const ControlFile& control() const { return directory.control(); }
  bool checksums() const { return control().has_checksums(); }

  // For reading catalogs and TOAST tables. The first throws at any damage. The second passes over
  // it in silence, for a caller that hears of it from that table's own check.
  catalog::Source source() const { return {directory, transactions}; }
  catalog::Source lenient_source() const {
    return {directory, transactions, [](const Damage&) {}};
  }

  // Whether the page may have changed since `unreplayed_from`. It can then be ahead of the commit
  // log and of other pages. One that was loaded without WAL has no LSN that would tell its age.
  bool is_recent(PageView page) const {
    return unreplayed_from && !page.is_new() &&
           (page.lsn() > *unreplayed_from || page.lsn() == Lsn{});
  }
  bool has_recent_pages(const catalog::Relation& table) const;

  // For an index of an extension's method, support function 1 of its first column's operator class.
  // Null, or without a symbol, if that is not known.
  const Handler* support_function(const catalog::Relation& index) const;

  // What decides which of a table's tuples are dead. Throws Damage if its relfrozenxid or its
  // relminmxid is impossible.
  mvcc::Cutoffs cutoffs_of(const catalog::Database& database, const catalog::Relation& table) const;

  // oldestXid and oldestMulti of pg_control. The logs cover all from there on.
  mvcc::Horizons oldest() const;
  // Their ages when the cluster was opened, and once `later` has replaced its checkpoint.
  ClusterAges ages(const Checkpoint& later) const;
};

}  // namespace pgpvac::cluster
