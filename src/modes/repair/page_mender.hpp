// Mending one heap page in memory. No line pointer that an index may use is ever freed, so a page
// is right whatever becomes of its indexes.
#pragma once

#include "modes/check/heap_page.hpp"
#include "modes/repair/chain_mender.hpp"

namespace pgpvac::repair {

// Each holds the advice that says why a remedy must not be used, or nothing if it may. Empty advice
// stands for that of the problem's code.
struct Vetoes {
  std::optional<std::string_view> discard;
  // Freezing rubs out the hints that settle what the commit log has lost.
  std::optional<std::string_view> rub_out_hints;
};

struct Loss {
  check::Flaw flaw;
  std::string given_up;  // such as "items 1-5, 9"
};

struct Mending {
  std::vector<check::Flaw> mended;
  std::vector<Loss> discarded;
  std::vector<check::Flaw> left;
  bool edited = false;
  ChainEdits chains;
  heap::Unfrozen oldest;  // the table's horizons must come down to these
  // Set if the page was frozen: the newest XID that a standby's snapshots must have seen end.
  std::optional<Xid> freeze_horizon;
  check::PageFindings after;
};

class PageMender {
 public:
  PageMender(const cluster::Cluster& cluster, const check::Table& table,
             const catalog::ToastIndex* toast, Vetoes vetoes);

  // The result depends on nothing but the page and the index entries that lead to it.
  Mending mend(BlockNumber block, Page& page, const PageEntries& entries);
  // For a page that is all zero, although it once held rows.
  Mending give_up(Page& page);

 private:
  std::optional<check::Remedy> next_remedy(const Mending& mending, bool frozen) const;
  void apply(check::Remedy remedy, Page& page, const PageEntries& entries, Mending& mending);
  void discard(Page& page, bool may_rebuild_header, Mending& mending) const;
  void freeze(Page& page, Mending& mending);

  const cluster::Cluster& cluster_;
  const check::Table& table_;
  Vetoes vetoes_;
  heap::Rules rules_;
  heap::PagePlanner planner_;
  check::HeapPageCheck check_;
};

}  // namespace pgpvac::repair
