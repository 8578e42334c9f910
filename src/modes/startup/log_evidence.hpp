// How far the commit log and the multixact log have got, by their own files.
#pragma once

#include "modes/startup/page_evidence.hpp"

namespace pgpvac::startup {

// Ranks, which are zero for a log without entries.
struct CommitLogEnd {
  std::uint64_t entries = 0;  // after the last transaction that has committed or aborted
  std::uint64_t files = 0;    // after the last that the files have room for
};
CommitLogEnd find_commit_log_end(const datadir::DataDirectory& directory, Scale xids);

struct MultiXactLogEnd {
  MultiXactId next_multi;
  MultiXactOffset next_member;
  MultiXactOffset last_start;  // the highest in pg_multixact/offsets
};
std::optional<MultiXactLogEnd> find_multixact_log_end(const datadir::DataDirectory& directory,
                                                      Scale multis);

}  // namespace pgpvac::startup
