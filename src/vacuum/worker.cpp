#include "vacuum/worker.hpp"

namespace pgpvac::vacuum {

bool Assignment::poll() const {
  writer.poll();
  if (run.session.short_of_space()) workers::Requests::stop();
  return run.requests.poll();
}

void Assignment::pay() const {
  run.throttle.pay([this] { return !poll() && !in_failsafe(); });
}

void Assignment::log_conflict(Xid horizon) const {
  if (!horizon.normal() || !job.logged() || directory().control().wal_level() == WalLevel::minimal)
    return;
  writer.log(conflict_form(directory().version(), job.relation->locator,
                           run.subject.transactions.next_xid().widen(horizon), job.decodable));
}

}  // namespace pgpvac::vacuum
