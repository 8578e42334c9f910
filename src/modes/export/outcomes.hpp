// How transactions have ended, for a reader that may lack the commit log. It asks the WAL that is
// not replayed yet and the commit log, then the tuple's own hint, and then other tuples' hints.
// What none of them tells is unknown, and never taken for an abort.
#pragma once

#include "cluster/cluster.hpp"
#include "modes/export/unreplayed.hpp"
#include "modes/export/witnesses.hpp"

namespace pgpvac::row_export {

enum class XidEnd : std::uint8_t {
  committed,
  aborted,  // or it was still running when the files were copied
  prepared,
  unapplied,  // it commits in WAL that this standby has not applied
  unknown,
  disputed,  // the hints and the log disagree
};

// Make it before forking. Each process then has its own caches.
class Outcomes {
 public:
  // Without a cluster, as for a lone file, only hints tell.
  Outcomes(const cluster::Cluster* cluster, Witnesses::Files files,
           const workers::Runtime& runtime);

  // `hint` is blank if the tuple has none, and `page` is the LSN of the tuple's page.
  XidEnd of(Xid xid, mvcc::Logged hint, Lsn page);
  // The member that has updated or deleted a tuple. Invalid if the multixact cannot be read.
  Xid updater_in(MultiXactId multi);

  // Whether the files may lack changes, because the server was not shut down cleanly.
  bool awaits_recovery() const { return cluster_ != nullptr && cluster_->unreplayed_from; }
  const Unreplayed& unreplayed() const { return unreplayed_; }

 private:
  const std::byte* log_page(Xid xid);
  mvcc::Logged logged(Xid xid);
  XidEnd where_log_is_silent(Xid xid, mvcc::Logged entry, mvcc::Logged hint, Lsn page);

  const cluster::Cluster* cluster_;
  Unreplayed unreplayed_;
  std::optional<mvcc::Slru> log_;
  std::optional<std::uint64_t> unreadable_log_page_;
  Witnesses witnesses_;
};

}  // namespace pgpvac::row_export
