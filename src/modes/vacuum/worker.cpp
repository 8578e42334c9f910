#include "modes/vacuum/worker.hpp"

namespace pgpvac::vacuum {

bool Assignment::poll() const {
  writer.poll();
  return run.requests.poll();
}

void Assignment::pay() const {
  run.throttle.pay([this] { return !poll() && !in_failsafe(); });
}

void Assignment::log_conflict(Xid horizon) const {
  if (!horizon.normal() || !job.logged() || directory().control().wal_level() == WalLevel::minimal)
    return;
  // The catalog flag also invalidates a standby's logical slots up to the horizon. No row changes
  // from the table's OldestXmin on, so a horizon there concerns only running queries.
  const bool concerns_slots =
      job.decodable && horizon.precedes(job.settings.rules.cutoffs.oldest_xmin);
  writer.log(conflict_record(directory().version(), job.relation->locator,
                             run.subject.transactions.next_xid().widen(horizon), concerns_slots));
}

}  // namespace pgpvac::vacuum
