// A tuple's XIDs, multixact and hints, held against the table's horizons and the logs.
#pragma once

#include "check/subject.hpp"
#include "heap/page_plan.hpp"

namespace pgpvac::check {

enum class Remedy : std::uint8_t {
  lower_horizon,  // the logs still cover the tuple, so only the catalogs are wrong
  freeze,         // the logs do not, but its hints say all that they would
  clear_flag,     // the page calls itself all-visible and is not
  discard,        // nothing settles it
};

struct StampFinding {
  mvcc::Verdict verdict;  // unless the remedy is to discard
  std::optional<Damage> damage;
  Remedy remedy = Remedy::discard;
  heap::Unfrozen unfrozen;
  bool log_wiped = false;  // a hint says "committed" where the commit log is blank

  bool is_visible() const { return (!damage || remedy != Remedy::discard) && verdict.visible(); }
};

// A blank in the commit log is what a crash leaves of an abort, unless the log was wiped.
enum class Blanks : std::uint8_t { aborted, unknown };

StampFinding check_stamp(const Subject& subject, const mvcc::Cutoffs& cutoffs, Blanks blanks,
                         TupleStamp stamp, Xid xvac);

}  // namespace pgpvac::check
