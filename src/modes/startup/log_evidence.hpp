// How far the commit log and the multixact log have got, by their own files.
#pragma once

#include "modes/startup/page_evidence.hpp"

namespace pgpvac::startup {

// Both searches start from a rank that the log is known to have reached, and end at the first wide
// gap between its files. What lies beyond is left from before a wraparound.

// Ranks, which are zero for a log without entries.
struct CommitLogEnd {
  std::uint64_t entries = 0;  // after the last transaction that has committed or aborted
  std::uint64_t files = 0;    // after the last that the files have room for
};
CommitLogEnd find_commit_log_end(const datadir::DataDirectory& directory, Scale xids,
                                 std::uint64_t reached);

struct MultiXactLogEnd {
  MultiXactId next_multi;
  MultiXactOffset next_member;
  MultiXactOffset last_start;  // the highest in pg_multixact/offsets
};
std::optional<MultiXactLogEnd> find_multixact_log_end(const datadir::DataDirectory& directory,
                                                      Scale multis, std::uint64_t reached);

}  // namespace pgpvac::startup
