// What a crashed copy's WAL knows and its other files do not yet: which transactions have
// committed, and which pages have changed.
#pragma once

#include <bitset>
#include <map>

#include "cluster/cluster.hpp"
#include "format/wal_blocks.hpp"
#include "storage/surviving_fork.hpp"
#include "workers/requests.hpp"

namespace pgpvac::row_export {

class Unreplayed {
 public:
  // For each block of a table, where the last record starts that changes its rows.
  using Changes = std::map<BlockNumber, Lsn>;

  Unreplayed() = default;
  // Reads the WAL as far as it goes, unless the cluster was shut down cleanly. Throws Stopped.
  Unreplayed(const cluster::Cluster& cluster, const workers::Requests& requests);

  bool has_commit(Xid xid) const { return contains(commits_, xid); }
  // A standby or a point-in-time recovery may hold WAL that it has not applied, and often on
  // purpose: to stop short of a mistake. The commits there are not among the others.
  bool has_unapplied_commit(Xid xid) const { return contains(unapplied_commits_, xid); }
  // Whether the WAL could be read from the redo point to what looks like its true end.
  bool is_whole() const { return is_whole_; }
  // Whether it is whole, and a page with that LSN does not prove otherwise.
  bool reaches(Lsn page) const { return is_whole_ && page <= end_; }

  // Null if there are none.
  const Changes* changes_to(RelFileLocator table) const;
  // How many of the table's pages lack such a change.
  std::uint64_t count_outdated_pages(RelFileLocator table,
                                     const storage::SurvivingFork& fork) const;

 private:
  using XidSet = std::map<std::uint64_t, std::bitset<kCommitLog.entries_per_page>>;

  static bool contains(const XidSet& set, Xid xid) {
    if (set.empty()) return false;
    const auto page = set.find(kCommitLog.page_of(xid.value));
    return page != set.end() && page->second[kCommitLog.index_in_page(xid.value)];
  }
  void take(const ParsedRecord& record, Lsn start, const Version& version);

  XidSet commits_;
  XidSet unapplied_commits_;
  std::optional<Lsn> applied_to_;  // only in archive recovery
  std::map<RelFileLocator, Changes> changes_;
  Lsn end_;
  bool is_whole_ = false;
};

}  // namespace pgpvac::row_export
