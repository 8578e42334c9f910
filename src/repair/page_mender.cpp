#include "repair/page_mender.hpp"

#include <algorithm>
#include <utility>

#include "heap/freeze.hpp"
#include "heap/rewrite.hpp"

namespace pgpvac::repair {
namespace {

using check::Flaw;
using check::Remedy;

// Each round of discarding takes a line pointer at least, and each other remedy takes one round.
constexpr unsigned kMostRounds = kMaxHeapOffset + 4;

void clear_all_visible(Page& page) {
  page.set_flags(page.view().flags() & ~page_flag::kAllVisible);
}

void kill(Page& page, OffsetNumber offset, OffsetSet& killed) {
  page.set_line_pointer(offset, LinePointer::make(LineState::dead));
  killed.insert(offset);
}

// Nobody knows which pointers the page had, so it gets all that it can have.
void discard_page(Page& page, OffsetSet& killed) {
  page.initialise(0);
  page.set_lower(kPageHeaderSize + kMaxHeapOffset * sizeof(LinePointer));
  for (OffsetNumber offset = 1; offset <= kMaxHeapOffset; ++offset) kill(page, offset, killed);
}

// The tuples' bytes stay until the page is next pruned.
void discard_tuples(Page& page, const OffsetSet& offsets, OffsetSet& killed) {
  for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
    const LinePointer pointer = page.view().line_pointer(offset);
    if (offsets.contains(offset) ||
        (pointer.state() == LineState::redirect && offsets.contains(pointer.position()))) {
      kill(page, offset, killed);
    }
  }
  clear_all_visible(page);
}

// Only a row that points at a chunk makes it count.
void keep_chunks(Page& page, const OffsetSet& offsets) {
  offsets.for_each([&](OffsetNumber offset) {
    mvcc::Verdict live{.hinted = HeapTuple(page.view(), offset).stamp()};
    live.hinted.mask |= infomask::kXminFrozen;
    heap::freeze(live, {}).write(page.data() + page.view().line_pointer(offset).position());
  });
}

bool has_same_damage(const std::vector<Flaw>& flaws, const Flaw& wanted) {
  return std::ranges::any_of(flaws, [&](const Flaw& flaw) {
    return std::string_view(flaw.damage.what()) == wanted.damage.what();
  });
}

}  // namespace

PageMender::PageMender(const check::Subject& subject, const check::Table& table,
                       const catalog::ToastIndex* toast, Permissions permissions)
    : permissions_(permissions),
      rules_{.cutoffs = {table.cutoffs.oldest_xmin}, .shorten_line_pointer_array = false},
      planner_(rules_, subject.transactions),
      check_(subject, table, toast) {}

// One remedy may uncover further damage, so the page is checked anew after each.
Mending PageMender::mend(BlockNumber block, Page& page) {
  Mending mending{.after = check_.check(block, page.view())};
  bool frozen = false;
  for (unsigned round = 0; round < kMostRounds; ++round) {
    const std::optional<Remedy> remedy = next_remedy(mending.after, frozen);
    if (!remedy) break;
    apply(*remedy, page, mending);
    frozen |= remedy == Remedy::freeze;
    mending.edited = true;
    const check::PageFindings before =
        std::exchange(mending.after, check_.check_edited(page.view()));
    for (const Flaw& flaw : before.flaws) {
      if (flaw.remedy == Remedy::discard) {
        if (remedy == Remedy::discard) mending.discarded.push_back(flaw);
      } else if (!has_same_damage(mending.after.flaws, flaw)) {
        mending.mended.push_back(flaw);
      }
    }
  }
  for (const Flaw& flaw : mending.after.flaws) {
    const bool by_horizon = flaw.remedy == Remedy::lower_horizon;
    if (by_horizon) mending.oldest.note(flaw.unfrozen);
    (by_horizon ? mending.mended : mending.left).push_back(flaw);
  }
  return mending;
}

std::optional<Remedy> PageMender::next_remedy(const check::PageFindings& found, bool frozen) const {
  if (found.needs(Remedy::keep_chunk)) return Remedy::keep_chunk;
  if (found.needs(Remedy::discard))
    return permissions_.discard ? std::optional(Remedy::discard) : std::nullopt;
  if (found.needs(Remedy::clear_flag)) return Remedy::clear_flag;
  if (found.needs(Remedy::freeze) && permissions_.freeze && !frozen) return Remedy::freeze;
  return std::nullopt;
}

void PageMender::apply(Remedy remedy, Page& page, Mending& mending) {
  if (remedy == Remedy::freeze) return freeze(page);
  if (remedy == Remedy::clear_flag) return clear_all_visible(page);
  for (const Flaw& flaw : mending.after.flaws) {
    if (flaw.remedy != remedy) continue;
    if (remedy == Remedy::keep_chunk) {
      keep_chunks(page, flaw.pointers);
    } else if (flaw.pointers.empty()) {
      return discard_page(page, mending.killed);
    } else {
      discard_tuples(page, flaw.pointers, mending.killed);
    }
  }
}

// As a vacuum would, were the table's horizons right. Only one that writes the map flags a page.
void PageMender::freeze(Page& page) {
  const Page old = page;
  heap::rewrite(old.view(), planner_.plan(old.view()), rules_, heap::DeadPointers::keep, page);
  if ((old.view().flags() & page_flag::kAllVisible) == 0) clear_all_visible(page);
}

}  // namespace pgpvac::repair
