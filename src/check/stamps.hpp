// A tuple's XIDs, multixact and hints, held against the table's horizons and the logs.
#pragma once

#include "check/plan.hpp"
#include "heap/page_plan.hpp"

namespace pgpvac::check {

enum class Remedy : std::uint8_t {
  lower_horizon,  // the logs still cover the tuple, so only the catalogs are wrong
  freeze,         // the logs do not, but hints say all that they would
  keep_chunk,     // nothing settles a TOAST chunk, but one too many does no harm
  clear_flag,     // the page calls itself all-visible and is not
  discard,        // nothing settles it
};

struct StampFinding {
  mvcc::Verdict verdict;  // unless the remedy is to discard
  std::optional<Damage> damage;
  Remedy remedy = Remedy::discard;
  heap::Unfrozen unfrozen;
  bool log_gap = false;  // the commit log has lost one of its transactions

  bool is_visible() const { return (!damage || remedy != Remedy::discard) && verdict.visible(); }
};

StampFinding check_stamp(const Subject& subject, const Table& table, TupleStamp stamp, Xid xvac);

// What the hint bits say of the transaction, in the log's words: blank if nothing.
mvcc::Logged hint_on_xmin(TupleStamp stamp);
mvcc::Logged hint_on_xmax(TupleStamp stamp);

}  // namespace pgpvac::check
