// What a vacuum does to one heap page. Planning may find damage; applying a plan cannot fail.
#pragma once

#include <array>

#include "heap/page_columns.hpp"
#include "mvcc/visibility.hpp"

namespace pgpvac::heap {

struct Rules {
  mvcc::Cutoffs cutoffs;
  // Anything before these is reason enough to write a page. A page that is written for any reason
  // is frozen as far as `cutoffs.oldest_xmin` allows.
  Xid freeze_limit;
  MultiXactId multi_limit;
  bool shorten_line_pointer_array = true;
  // Only for a caller that holds the hints against the commit log by itself.
  bool trusts_hints = false;
};

// The oldest XID and multixact that are not frozen; invalid where there is none.
struct Unfrozen {
  Xid xid;
  MultiXactId multi;

  void note(Xid other) {
    if (other.normal()) xid = xid.valid() ? older(xid, other) : other;
  }
  void note(MultiXactId other) {
    if (other.valid()) multi = multi.valid() ? older(multi, other) : other;
  }
  void note(const Unfrozen& other) {
    note(other.xid);
    note(other.multi);
  }
  bool none() const { return !xid.valid() && !multi.valid(); }
};

// Tuples of a page with the same header. Most pages have very few groups.
struct alignas(64) TupleGroup {
  TupleHeader header;
  TupleHeader rewritten;  // hinted and frozen
  unsigned survivors = 0;
  mvcc::Verdict verdict;
};

struct PagePlan {
  // What each line pointer becomes. Any other one is unused.
  OffsetSet survivors;      // keep their tuples
  OffsetSet redirects;      // lead to redirect_target
  OffsetSet dead_pointers;  // index entries may still point here
  OffsetSet removed;        // have a tuple now, and lose it

  std::array<OffsetNumber, kMaxHeapOffset + 1> redirect_target;
  Column<std::uint16_t> group_of{};
  std::array<TupleGroup, kMaxHeapOffset> groups;
  std::uint16_t group_count = 0;

  // Sums over the survivors.
  unsigned live = 0;
  unsigned not_removable = 0;
  unsigned newly_frozen = 0;
  bool all_visible = true;     // dead pointers aside
  bool needs_headers = false;  // a hint is missing, or something is past a freeze limit
  Unfrozen unfrozen_now;
  Unfrozen unfrozen_when_written;
  Xid oldest_updater;

  bool has_unhinted_abort = false;  // only the commit log says that a tuple was never inserted

  // The newest XIDs that a standby's snapshot must have seen end; invalid where there is none.
  Xid removal_horizon;
  Xid visibility_horizon;

  // Of an offset that has a tuple now.
  const TupleGroup& group(OffsetNumber offset) const { return groups[group_of[offset]]; }
};

class PagePlanner {
 public:
  PagePlanner(const Rules& rules, mvcc::Transactions& transactions)
      : rules_(rules), transactions_(transactions) {}

  // `page` has passed verify_page() and is not new. The plan is valid until the next call, and
  // depends on nothing but the page and the rules. Throws Damage, without a block.
  const PagePlan& plan(PageView page);

 private:
  void classify(PageView page);
  OffsetSet take_common_headers(PageView page);
  const TupleGroup& add_group(PageView page, OffsetNumber offset);
  bool stands_for_others(PageView page, OffsetNumber offset) const;
  void sum_up();

  Rules rules_;
  mvcc::Transactions& transactions_;
  PagePlan plan_;
  PageColumns columns_;
};

}  // namespace pgpvac::heap
