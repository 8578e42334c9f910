// Whether a tuple is a live row, and the guess to make where nothing tells. The guesses leave no
// committed row out, and give only one version of an updated row where the versions can be found.
#pragma once

#include "modes/export/outcomes.hpp"

namespace pgpvac::row_export {

enum class RowFate : std::uint8_t {
  live,
  deleted,
  updated,
  aborted,
  prepared,  // a prepared transaction has inserted it, and may still commit
};
// As the side file spells it.
std::string_view name_of(RowFate fate);

// A deleted tuple's t_ctid points to itself. An update sets it to the new version's TID, or to a
// special value if the row moved to another partition.
inline RowFate fate_of_dead(Tid tid, const HeapTuple& tuple) {
  return tuple.ctid() == tid ? RowFate::deleted : RowFate::updated;
}

struct Judgement {
  RowFate fate = RowFate::live;
  Xid updater;                  // which has, or may have, deleted or updated it
  const char* guess = nullptr;  // why the fate is not certain
  bool may_be_dead = false;     // it is taken for live, although a transaction may have deleted it
};

// For the tuples of one table.
class Judge {
 public:
  // `unreplayed` is null if the WAL has no changes to the table.
  Judge(Outcomes& outcomes, const storage::SurvivingFork& fork,
        const Unreplayed::Changes* unreplayed)
      : outcomes_(outcomes), unreplayed_(unreplayed), other_pages_(fork) {}

  // Most tuples have the same header as the one before, and then the same fate.
  Judgement judge(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple) {
    if (tuple.header() == live_header_) return {};
    return judge_anew(read, tid, tuple);
  }

 private:
  Judgement judge_anew(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple);
  XidEnd insertion(const HeapTuple& tuple, PageView page);
  Judgement deletion(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple);
  // The header of the tuple that t_ctid leads to, if that is the row's next version.
  std::optional<TupleHeader> next_version(const storage::SurvivingPage& read, Tid tid,
                                          const HeapTuple& tuple, Xid updater);
  bool is_only_in_wal(Tid version, Xid updater);

  Outcomes& outcomes_;
  const Unreplayed::Changes* unreplayed_;
  storage::SurvivingReader other_pages_;
  std::optional<TupleHeader> live_header_;
};

}  // namespace pgpvac::row_export
