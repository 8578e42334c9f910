// What tuples' hint bits say of the transactions that the commit log has lost.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>

#include "format/types.hpp"
#include "mvcc/slru.hpp"

namespace pgpvac::mvcc {

// What the commit log itself holds. It is blank for a transaction that is open, or died in a crash.
enum class Logged : std::uint8_t { missing, blank, committed, aborted };

class HintedLog {
 public:
  // `logged` is missing or blank, and `hint` is committed or aborted.
  void learn(Xid xid, Logged logged, Logged hint);

  // Whether the log's page is gone or was wiped, so that a blank in it means nothing.
  bool is_lost(Xid xid) const;
  // Whether a page is blank for a transaction that committed. The server takes that for an abort.
  bool any_wiped() const { return any_wiped_; }
  // Missing unless there are hints, and they agree.
  Logged at(Xid xid) const;

 private:
  struct Hints {
    std::bitset<kXidsPerCommitLogPage> committed;
    std::bitset<kXidsPerCommitLogPage> aborted;
    bool lost = false;
  };

  std::map<std::uint32_t, Hints> pages_;
  bool any_wiped_ = false;
};

}  // namespace pgpvac::mvcc
