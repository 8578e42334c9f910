// What the hint bits in all tables say of the transactions on which the commit log is silent.
//
// A check has mvcc::HintSearch for this. That one needs a cluster whose files can all be read and
// whose counters are right, and gives its full result to one process only.
#pragma once

#include <array>
#include <atomic>

#include "mvcc/hinted_log.hpp"
#include "storage/surviving_reader.hpp"
#include "workers/runtime.hpp"
#include "workers/sync.hpp"

namespace pgpvac::row_export {

// Make it before forking. The first question starts one search, which all who ask meanwhile share.
class Witnesses {
 public:
  // The forks to search. Each process calls it at most once, and must get the same list.
  using Files = std::function<std::vector<storage::SurvivingFork>()>;
  using Log = std::function<mvcc::Logged(Xid)>;

  struct Word {
    bool committed = false;
    bool aborted = false;
    // Some transaction on the same page of the log has committed, although the log does not say so.
    bool log_page_lacks_commits = false;
  };

  Witnesses(Files files, Log log, const workers::Runtime& runtime)
      : files_(std::move(files)), log_(std::move(log)), runtime_(runtime) {}

  // After a request to stop, the answer may be incomplete.
  Word on(Xid xid);

 private:
  // For the transactions of one page of the commit log, two bits each as there.
  struct Testimony {
    std::array<std::atomic<std::uint8_t>, kPageSize> bits;
    std::atomic<bool> any_committed;
  };
  struct State {
    workers::Mutex mutex;
    std::uint32_t pages_used;
    // By the page of the log: its place in `testimonies_` plus one, or zero.
    std::array<std::atomic<std::uint32_t>, UINT32_MAX / kCommitLog.entries_per_page + 1> places;
    std::atomic<std::uint64_t> parts_claimed;
    std::atomic<std::uint64_t> parts_read;
    std::atomic<bool> finished;
    workers::Event progressed;
  };
  // Enough for 268 million transactions. Those beyond stay unknown.
  static constexpr std::uint32_t kMostPages = 8192;

  void search();
  void read(const storage::SurvivingFork& fork, BlockRange blocks);
  void hear(TupleHeader header);
  void note(Xid xid, bool committed);

  Files files_;
  Log log_;
  const workers::Runtime& runtime_;
  workers::Shared<State> state_;
  workers::SharedArray<Testimony> testimonies_{kMostPages};
};

}  // namespace pgpvac::row_export
