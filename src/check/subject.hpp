// The cluster that a check reads.
#pragma once

#include "catalog/catalog.hpp"

namespace pgpvac::check {

struct Subject {
  const datadir::DataDirectory& directory;
  mvcc::Transactions& transactions;
  const std::vector<catalog::Database>& databases;
  // Set unless the files are complete: recovery would replay the WAL from here.
  std::optional<Lsn> unreplayed_from;

  bool checksums() const { return directory.control().has_checksums(); }
  // Such a page may be ahead of the logs and of other pages, so it is judged by itself alone.
  bool is_recent(PageView page) const { return unreplayed_from && page.lsn() > *unreplayed_from; }
  bool has_recent_pages(const catalog::Relation& table) const;
  // A source that passes over damage, for a table whose own check reports it.
  catalog::Source lenient_source() const {
    return {directory, transactions, [](const Damage&) {}};
  }
};

// Nothing for a primary that was shut down cleanly.
std::optional<Lsn> find_unreplayed_wal(const datadir::DataDirectory& directory);

// What is wrong if the commit log lacks the page that the server reads when it starts.
std::optional<Damage> check_commit_log_end(const Subject& subject);

}  // namespace pgpvac::check
