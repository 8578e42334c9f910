// The cluster that a check reads.
#pragma once

#include "catalog/catalog.hpp"

namespace pgpvac::check {

using mvcc::Horizons;

struct Subject {
  const datadir::DataDirectory& directory;
  mvcc::Transactions& transactions;
  const std::vector<catalog::Database>& databases;
  // Set unless the files are complete: recovery would replay the WAL from here.
  std::optional<Lsn> unreplayed_from;

  bool checksums() const { return directory.control().has_checksums(); }
  // Such a page may be ahead of the logs and of other pages, so it is judged by itself alone.
  // One that was loaded without WAL does not tell its age.
  bool is_recent(PageView page) const {
    return unreplayed_from && !page.is_new() &&
           (page.lsn() > *unreplayed_from || page.lsn() == Lsn{});
  }
  bool has_recent_pages(const catalog::Relation& table) const;
  // The cluster's. The logs cover all from there on.
  Horizons oldest() const;
  // `prefix` starts the names of their columns.
  std::optional<Damage> check_horizons(Horizons horizons, const char* prefix) const;
  // A source that passes over damage, for a table whose own check reports it.
  catalog::Source lenient_source() const {
    return {directory, transactions, [](const Damage&) {}};
  }
};

// Nothing for a primary that was shut down cleanly.
std::optional<Lsn> find_unreplayed_wal(const datadir::DataDirectory& directory);

std::optional<Damage> check_database_horizons(const Subject& subject,
                                              const catalog::Database& database);

}  // namespace pgpvac::check
