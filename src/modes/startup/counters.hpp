// Holds a checkpoint's counters against the data, and raises those that lie behind it.
//
// One damaged tuple can name any XID, and raising the counter for it would hide the damage and
// might take the cluster near wraparound. So a value counts only with a second witness.
#pragma once

#include <algorithm>

#include "modes/startup/examination.hpp"
#include "modes/startup/log_evidence.hpp"

namespace pgpvac::startup {

// initdb itself uses hundreds of XIDs, so a counter at its very start is a guess, ours or
// pg_resetwal's.
inline bool is_guess(FullXid next) {
  return next.value <= Xid{}.or_first().value;
}

struct RaisedCounters {
  Checkpoint checkpoint;
  std::vector<std::string> changes;  // as in "the next XID from 3 to 750"
  std::vector<Change> patches;
  // Some rows' transactions have neither an entry in the commit log nor a hint, and nothing else
  // shows that the log is incomplete. They would count as rolled back.
  bool rolls_rows_back = false;
};

class DataEvidence {
 public:
  // Reads every page. `known` is the last checkpoint, or the defaults if there is none.
  DataEvidence(Examination& exam, const Checkpoint& known);

  Checksums checksums() const { return judge_checksums(segments_); }
  // What the WAL and the counter of unlogged LSNs must have passed.
  Lsn highest_lsn(Lsn floor) const;
  Lsn highest_unlogged_lsn() const;
  bool has_unlogged_relations() const {
    return std::ranges::count(segments_, false, &SegmentEvidence::is_logged) > 0;
  }
  // The names of the tables that have a page, in any of their indexes too, that was changed after
  // `lsn`.
  std::vector<std::string> changed_after(Lsn lsn) const;

  // With `is_outdated`, the checkpoint is already known to be older than the data.
  RaisedCounters raise_counters(bool is_outdated) const;

 private:
  // The rank that a counter has reached for sure. `oldest` is its horizon, or zero.
  std::uint64_t least_next(Scale scale, std::uint32_t known, std::uint32_t oldest) const;
  mvcc::Horizons oldest_horizons() const;
  void locate_log_end();
  void raise_next_xid(bool is_outdated, RaisedCounters& raised) const;
  void raise_next_multi(bool is_outdated, RaisedCounters& raised) const;
  void raise_next_oid(bool is_outdated, RaisedCounters& raised) const;
  void take_horizons(RaisedCounters& raised) const;

  Examination& exam_;
  Checkpoint known_;
  bool knows_counters_;
  KnownRelations relations_;
  PageQuestions questions_;
  std::vector<SegmentEvidence> segments_;
};

}  // namespace pgpvac::startup
