#include "modes/repair/page_mender.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "format/checksum.hpp"
#include "heap/freeze.hpp"
#include "heap/page_layout.hpp"
#include "heap/rewrite.hpp"
#include "modes/repair/page_header.hpp"

namespace pgpvac::repair {
namespace {

using check::Flaw;
using check::Remedy;

// Each round of discarding takes a line pointer at least, and the other remedies take few rounds.
constexpr unsigned kMostRounds = kMaxHeapOffset + 16;

// "item 3", "items 1-5, 9"
std::string list_items(const OffsetSet& offsets) {
  std::string list;
  offsets.for_each([&](OffsetNumber offset) {
    if (!offsets.contains(offset - 1)) {
      list += fmt::format("{}{}", list.empty() ? "" : ", ", offset);
    } else if (!offsets.contains(offset + 1)) {
      list += fmt::format("-{}", offset);
    }
  });
  return (offsets.size() == 1 ? "item " : "items ") + list;
}

void clear_all_visible(Page& page) {
  page.set_flags(page.view().flags() & ~page_flag::kAllVisible);
}

// Nobody knows which pointers the page had, so it gets all that it can have.
void discard_page(Page& page, ChainEdits& edits) {
  page.initialise(0);
  page.set_lower(heap::end_of_pointers(kMaxHeapOffset));
  kill_pointers(page, OffsetSet::up_to(kMaxHeapOffset), edits);
}

// A TOAST chunk counts only if some row points at it, so one of unknown fate can safely be frozen.
TupleHeader as_kept_chunk(TupleHeader header) {
  header.mask |= infomask::kXminFrozen;
  return heap::freeze({.hinted = header}, {});
}

void mend_pointer(Page& page, OffsetNumber offset, Remedy remedy) {
  const LinePointer pointer = page.view().line_pointer(offset);
  if (remedy == Remedy::clear_length)
    return page.set_line_pointer(offset, LinePointer::make(pointer.state(), pointer.position()));
  const TupleHeader header = HeapTuple(page.view(), offset).header();
  (remedy == Remedy::keep_chunk ? as_kept_chunk(header) : header.without_xmax())
      .write(page.data() + pointer.position());
}

// Whether damage of that kind remains on any of its line pointers, or on the page as a whole.
bool has_same_damage(const std::vector<Flaw>& flaws, const Flaw& wanted) {
  return std::ranges::any_of(flaws, [&](const Flaw& flaw) {
    const bool same_place = wanted.pointers.empty()
                                ? flaw.pointers.empty()
                                : wanted.pointers - flaw.pointers != wanted.pointers;
    return same_place && flaw.damage.code() == wanted.damage.code();
  });
}

}  // namespace

PageMender::PageMender(const cluster::Cluster& cluster, const check::Table& table,
                       const catalog::ToastIndex* toast, Vetoes vetoes)
    : cluster_(cluster),
      table_(table),
      vetoes_(vetoes),
      rules_{.cutoffs = {table.cutoffs.oldest_xmin},
             .shorten_line_pointer_array = false,
             .trusts_hints = true},
      planner_(rules_, cluster.transactions),
      check_(cluster, table, toast) {}

// One remedy may uncover further damage, so the page is checked anew after each.
Mending PageMender::mend(BlockNumber block, Page& page, const PageEntries& entries) {
  Mending mending{.after = check_.check({page.view(), block, cluster_.checksums()})};
  // Under a wrong checksum, no byte of the page can be believed.
  const bool is_believable =
      !cluster_.checksums() || page.view().checksum() == page_checksum(page.view(), block);
  bool frozen = false;
  for (unsigned round = 0; round < kMostRounds; ++round) {
    const std::optional<Remedy> remedy = next_remedy(mending, frozen);
    if (!remedy) break;
    if (remedy == Remedy::discard) {
      discard(page, is_believable, mending);
    } else {
      apply(*remedy, page, entries, mending);
    }
    frozen |= remedy == Remedy::freeze;
    mending.edited = true;
    const check::PageFindings before =
        std::exchange(mending.after, check_.check_edited(page.view()));
    for (const Flaw& flaw : before.flaws) {
      if (flaw.remedy != Remedy::discard && !has_same_damage(mending.after.flaws, flaw))
        mending.mended.push_back(flaw);
    }
  }
  // Once the server has freed their pointers, tuples that were given up would look abandoned.
  if (mending.edited && !mending.after.undecided()) heap::wipe_gaps(page);
  for (const Flaw& flaw : mending.after.flaws) {
    const bool by_horizon = flaw.remedy == Remedy::lower_horizon;
    if (by_horizon) mending.oldest.note(flaw.unfrozen);
    (by_horizon ? mending.mended : mending.left).push_back(flaw);
  }
  return mending;
}

Mending PageMender::give_up(Page& page) {
  Mending mending{.edited = true};
  discard_page(page, mending.chains);
  mending.after = check_.check_edited(page.view());
  return mending;
}

std::optional<Remedy> PageMender::next_remedy(const Mending& mending, bool frozen) const {
  const check::PageFindings& found = mending.after;
  for (const Remedy remedy : {Remedy::keep_chunk, Remedy::clear_lock, Remedy::clear_length}) {
    if (found.needs(remedy)) return remedy;
  }
  if (found.needs(Remedy::discard))
    return vetoes_.discard ? std::nullopt : std::optional(Remedy::discard);
  if (found.needs(Remedy::relink) || !mending.chains.cut_off.empty()) return Remedy::relink;
  if (found.needs(Remedy::new_lsn)) return Remedy::new_lsn;
  if (found.needs(Remedy::clear_flag)) return Remedy::clear_flag;
  const bool vetoed = vetoes_.rub_out_hints && (found.notes & check::block_note::kLogGap) != 0;
  if (found.needs(Remedy::freeze) && !vetoed && !frozen) return Remedy::freeze;
  return std::nullopt;
}

void PageMender::apply(Remedy remedy, Page& page, const PageEntries& entries, Mending& mending) {
  if (remedy == Remedy::freeze) return freeze(page, mending);
  // The visibility map stops vouching for every page that is edited.
  clear_all_visible(page);
  if (remedy == Remedy::new_lsn) return page.set_lsn(cluster_.control().checkpoint_lsn());
  if (remedy == Remedy::relink) return mend_chains(page, cluster_, table_, entries, mending.chains);
  for (const Flaw& flaw : mending.after.flaws) {
    if (flaw.remedy == remedy)
      flaw.pointers.for_each([&](OffsetNumber offset) { mend_pointer(page, offset, remedy); });
  }
}

void PageMender::discard(Page& page, bool may_rebuild_header, Mending& mending) const {
  clear_all_visible(page);
  for (const Flaw& flaw : mending.after.flaws) {
    if (flaw.remedy != Remedy::discard) continue;
    if (!flaw.pointers.empty()) {
      kill_pointers(page, flaw.pointers, mending.chains);
      mending.discarded.push_back({flaw, list_items(flaw.pointers)});
      continue;
    }
    const Rebuilt rebuilt =
        may_rebuild_header && !mending.edited ? rebuild_header(page) : Rebuilt::nothing;
    if (rebuilt == Rebuilt::whole) {
      mending.mended.push_back(flaw);
    } else if (rebuilt == Rebuilt::partly) {
      mending.discarded.push_back({flaw, "the bytes that no line pointer leads to"});
    } else {
      discard_page(page, mending.chains);
      mending.discarded.push_back({flaw, "the whole page"});
    }
    return;
  }
}

// Freezes the page as a vacuum would if the table's horizons were right. It does not newly flag the
// page all-visible, because a repair sets no bit in the visibility map.
void PageMender::freeze(Page& page, Mending& mending) {
  const Page old = page;
  const heap::PagePlan& plan = planner_.plan(old.view());
  mending.freeze_horizon = newer(plan.removal_horizon, plan.visibility_horizon);
  heap::rewrite(old.view(), plan, rules_, heap::DeadPointers::keep, page);
  if ((old.view().flags() & page_flag::kAllVisible) == 0) clear_all_visible(page);
}

}  // namespace pgpvac::repair
