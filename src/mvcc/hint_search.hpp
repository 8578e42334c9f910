// Searching the whole cluster for hint bits that prove the commit log wrong.
//
// A transaction that died in a crash leaves a blank in the log, which means "aborted". A page of
// the log that was overwritten with zeros looks the same. Only a tuple that is marked as committed,
// although the log is blank for its transaction, tells the two apart, and it can be in any table.
#pragma once

#include <array>
#include <atomic>
#include <functional>

#include "mvcc/hinted_log.hpp"
#include "storage/relation_listing.hpp"
#include "workers/shared.hpp"

namespace pgpvac::mvcc {

class Transactions;

// Make it before forking. The search runs once for all processes, and only if one of them asks.
class HintSearch {
 public:
  explicit HintSearch(datadir::DataDirectory directory) : directory_(std::move(directory)) {}

  // Called often during a search. It may throw to end it.
  void set_poll(std::function<void()> poll) { poll_ = std::move(poll); }

  // Whether the log's page of that transaction was wiped. The first call reads every page that is
  // not all-frozen, and the processes that ask meanwhile share that work.
  bool is_wiped(Xid xid, Transactions& transactions);
  // All that the hints say where the log is silent. It reads every table, in this process.
  HintedLog learn(Transactions& transactions) const;

 private:
  enum class Share : std::uint8_t { open, claimed, read };
  static constexpr std::size_t kShares = 1024;
  struct Result {
    std::array<std::atomic<Share>, kShares> shares;
    std::array<std::atomic<bool>, UINT32_MAX / kCommitLog.entries_per_page + 1> wiped;
  };
  enum class Pages { all, not_frozen };
  // Told of a transaction for which the log is missing or blank, and of one tuple's hint on it.
  using Visitor = std::function<void(Xid, Logged logged, Logged hint)>;

  void search_together(Transactions& transactions);
  void read_segment(const storage::Segment& segment, Pages pages, Transactions& transactions,
                    const Visitor& visit) const;

  datadir::DataDirectory directory_;
  std::function<void()> poll_ = [] {};
  workers::Shared<Result> result_;
  bool searched_ = false;
};

}  // namespace pgpvac::mvcc
