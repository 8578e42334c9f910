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

  bool has_commit(Xid xid) const {
    if (commits_.empty()) return false;
    const auto page = commits_.find(kCommitLog.page_of(xid.value));
    return page != commits_.end() && page->second[kCommitLog.index_in_page(xid.value)];
  }
  // Whether the WAL could be read from the redo point to what looks like its true end.
  bool is_whole() const { return is_whole_; }
  // Whether it is whole, and a page with that LSN does not prove otherwise.
  bool reaches(Lsn page) const { return is_whole_ && page <= end_; }

  // Null if there are none.
  const Changes* changes_to(RelFileLocator table) const;
  // How many of the table's pages lack such a change.
  std::uint64_t count_outdated_pages(RelFileLocator table, const storage::SurvivingFork& fork) const;

 private:
  void take(const ParsedRecord& record, Lsn start, const Version& version);

  std::map<std::uint64_t, std::bitset<kCommitLog.entries_per_page>> commits_;
  std::map<RelFileLocator, Changes> changes_;
  Lsn end_;
  bool is_whole_ = false;
};

}  // namespace pgpvac::row_export
