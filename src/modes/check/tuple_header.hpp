// A tuple's XIDs, multixact and hints, held against the table's horizons and the logs.
#pragma once

#include "heap/page_plan.hpp"
#include "modes/check/plan.hpp"

namespace pgpvac::check {

enum class Remedy : std::uint8_t {
  lower_horizon,  // the logs still cover the tuple, so only the catalogs are wrong
  freeze,         // the logs do not, but hints say all that they would
  keep_chunk,     // nothing settles a TOAST chunk, but one too many does no harm
  clear_flag,     // the page calls itself all-visible and is not
  clear_lock,     // its xmax is impossible, but only stands for a lock, which has long ended
  clear_length,   // a redirect has a length
  relink,         // all tuples are whole, but the chains of their versions are not
  new_lsn,        // the page's LSN lies past the end of the WAL
  discard,        // nothing settles it
};

struct HeaderFinding {
  mvcc::Verdict verdict;  // unless the remedy is to discard
  std::optional<Damage> damage;
  Remedy remedy = Remedy::discard;
  heap::Unfrozen unfrozen;
  bool log_gap = false;  // the commit log has lost one of its transactions

  bool is_visible() const { return (!damage || remedy != Remedy::discard) && verdict.visible(); }
};

HeaderFinding check_header(const cluster::Cluster& cluster, const Table& table, TupleHeader header,
                           Xid xvac);

}  // namespace pgpvac::check
