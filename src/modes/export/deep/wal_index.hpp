// The WAL's records about the rows of some relations, sorted by page, and how the transactions in
// the WAL ended. The records lie in a spool. Memory holds one position for each page that has any.
#pragma once

#include <map>
#include <set>

#include "format/commit_log.hpp"
#include "format/wal_blocks.hpp"
#include "modes/export/deep/record_finder.hpp"
#include "modes/export/deep/spool.hpp"
#include "modes/export/deep/wal_files.hpp"

namespace pgpvac::row_export::deep {

class WalIndex {
 public:
  WalIndex(const datadir::DataDirectory& directory, const std::set<RelFileLocator>& relations,
           const std::string& scratch_folder, const std::function<void()>& poll);

  // The first block from `from` on that has records.
  std::optional<BlockNumber> next_block(RelFileLocator relation, BlockNumber from) const;

  // In the order in which they were found.
  using Visitor =
      std::function<void(const FoundRecord&, const ParsedRecord&, const BlockReference&)>;
  void for_each_record(RelFileLocator relation, BlockNumber block, const Visitor& visit) const;

  // Whether the relation was truncated to before that block, at some time after `lsn`.
  bool was_cut_off(RelFileLocator relation, BlockNumber block, Lsn lsn) const;

  // XidStatus::in_progress if the WAL does not tell.
  XidStatus status(Xid xid) const;

  const WalFiles& files() const { return files_; }
  // Of the oldest record that was found, about whatever relation.
  std::optional<Lsn> oldest() const { return oldest_; }

 private:
  // A page's records form a list in the spool, from the last to the first.
  struct Link {
    static constexpr std::uint64_t kNone = UINT64_MAX;

    std::uint64_t previous;
    std::uint64_t record;
    Lsn lsn;
    std::uint32_t length;
    std::uint32_t stretch;
  };

  void add(const FoundRecord& record);
  void add_outcome();
  void add_truncation(Lsn lsn);

  const Version& version_;
  Spool spool_;
  ParsedRecord parsed_;
  std::map<RelFileLocator, std::map<BlockNumber, std::uint64_t>> last_links_;
  std::map<std::uint64_t, std::vector<std::byte>> statuses_;          // as pages of the commit log
  std::map<RelFileLocator, std::map<BlockNumber, Lsn>> truncations_;  // the last to each length
  WalFiles files_;
  std::optional<Lsn> oldest_;
};

}  // namespace pgpvac::row_export::deep
