// What a vacuum does to one heap page. Planning may find damage; applying a plan cannot fail.
#pragma once

#include <array>

#include "heap/page_columns.hpp"
#include "mvcc/visibility.hpp"

namespace pgpvac::heap {

struct Rules {
  mvcc::Cutoffs cutoffs;
  // A page with an XID or a multixact before these limits is written in order to freeze it. A page
  // that is written for any reason is frozen as far as `cutoffs.oldest_xmin` allows.
  Xid freeze_limit;         // FreezeLimit in the server's VACUUM
  MultiXactId multi_limit;  // MultiXactCutoff
  bool shorten_line_pointer_array = true;
  // Skips comparing hint bits with the commit log. Only for a caller that does that itself.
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

// The tuples of a page that have the same xmin, xmax and infomasks. Their visibility is decided
// once for all of them. Most pages have very few groups.
struct alignas(64) TupleGroup {
  TupleHeader header;
  TupleHeader rewritten;  // hinted and frozen
  unsigned survivors = 0;
  mvcc::Verdict verdict;
};

struct PagePlan {
  // What each line pointer becomes. One that is in none of the first three sets becomes LP_UNUSED.
  OffsetSet survivors;      // LP_NORMAL: they keep their tuples
  OffsetSet redirects;      // LP_REDIRECT: they lead to redirect_target
  OffsetSet dead_pointers;  // LP_DEAD: index entries may still lead to them
  OffsetSet removed;        // they have a tuple now and lose it, whatever they become

  std::array<OffsetNumber, kMaxHeapOffset + 1> redirect_target;
  std::size_t shortest_tuple = 0;  // on the page as it was read
  bool is_packed = false;          // likewise: its tuples lie without gaps
  bool has_chains = false;
  // For a survivor that is marked as HOT-updated: the next version of its chain, or zero.
  std::array<OffsetNumber, kMaxHeapOffset + 1> next_version;

  Column<std::uint16_t> group_of{};
  std::array<TupleGroup, kMaxHeapOffset> groups;
  std::uint16_t group_count = 0;

  // Sums over the survivors.
  unsigned live = 0;
  unsigned not_removable = 0;  // deleted, but some snapshot may still see them
  unsigned newly_frozen = 0;
  bool all_visible = true;         // not counting dead pointers
  bool needs_headers = false;      // a hint is missing, or something is past a freeze limit
  Unfrozen unfrozen_now;           // if the page is left as it is
  Unfrozen unfrozen_when_written;  // if it is rewritten
  Xid oldest_updater;              // becomes pd_prune_xid

  // A tuple's insertion or deletion aborted according to the commit log, and no hint bit confirms
  // it.
  bool has_unhinted_abort = false;

  // The newest XID whose deleted tuples are removed, and the newest xmin that is frozen. A standby
  // must cancel queries whose snapshots still take these for running (snapshotConflictHorizon in
  // the server's WAL records). Each is invalid if there is no such XID.
  Xid removal_horizon;
  Xid visibility_horizon;

  // A plain page has no chains, and all its survivors get frozen by kPlainFreeze alone. What
  // becomes of it then follows from its dead pointers, without another look at any transaction.
  bool is_plain = false;
  static constexpr std::uint16_t kPlainFreeze = infomask::kXminFrozen | infomask::kXmaxInvalid;

  // `offset` must have a tuple on the page as it was read.
  const TupleGroup& group(OffsetNumber offset) const { return groups[group_of[offset]]; }
};

class PagePlanner {
 public:
  PagePlanner(const Rules& rules, mvcc::Transactions& transactions)
      : rules_(rules), transactions_(transactions) {}

  // `page` has passed verify_page() and is not new. The plan is valid until the next call, and
  // depends on nothing but the page and the rules. Throws Damage, without a block.
  const PagePlan& plan(PageView page);
  // The plan for a page that was plain when plan() saw the same bytes, and had these dead pointers.
  // It may have no groups, and the caller's horizons. Throws Damage for impossible line
  // pointers.
  const PagePlan& recall(PageView page, const OffsetSet& dead_pointers, Xid removal_horizon,
                         Xid visibility_horizon);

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
