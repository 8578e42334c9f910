// What tuples' hint bits say of the transactions that the commit log has lost.
#pragma once

#include <bitset>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/slru.hpp"
#include "format/types.hpp"

namespace pgpvac::mvcc {

// What the commit log itself holds. It is blank for a transaction that is open, or died in a crash.
enum class Logged : std::uint8_t { missing, blank, committed, aborted };

class HintedLog {
 public:
  // Takes note of a tuple in the file `fork_path`. `logged` is missing or blank, and `hint` is
  // blank if the tuple has none.
  void learn(const std::string& fork_path, Xid xid, Logged logged, Logged hint);

  // Whether the log's page is gone or was wiped, so that a blank in it means nothing.
  bool is_lost(Xid xid) const;
  // Whether a page is blank for a transaction that committed. The server takes that for an abort.
  bool any_wiped() const { return any_wiped_; }
  // Missing unless there are hints, and they agree.
  Logged at(Xid xid) const;
  bool has_both_hints(Xid xid) const;
  // The files with a tuple that names a lost transaction, and has no hint of its own.
  std::vector<std::string> dependent_files() const;

 private:
  struct Hints {
    std::bitset<kCommitLog.entries_per_page> committed;
    std::bitset<kCommitLog.entries_per_page> aborted;
    std::set<std::string> unhinted_in;
    bool lost = false;
  };

  std::map<std::uint64_t, Hints> pages_;
  bool any_wiped_ = false;
};

}  // namespace pgpvac::mvcc
