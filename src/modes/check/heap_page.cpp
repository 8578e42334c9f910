#include "modes/check/heap_page.hpp"

#include <algorithm>

#include "format/maps.hpp"
#include "heap/page_layout.hpp"
#include "heap/rewrite.hpp"

namespace pgpvac::check {
namespace {

using namespace block_note;
using visibility_map::kAllVisible;
using visibility_map::kBothBits;

bool has_tuple(PageView page, OffsetNumber offset) {
  return page.line_pointer(offset).state() == LineState::normal;
}

// `visible` are the page's visible tuples. They all survive the plan, which has followed the
// chains.
OffsetSet live_roots_of(const heap::PagePlan& plan, const OffsetSet& visible) {
  if (!plan.has_chains) return visible;
  OffsetSet roots;
  const auto follow = [&](OffsetNumber root, OffsetNumber version) {
    while (version != 0 && !visible.contains(version))
      version = plan.group(version).header.hot_updated() ? plan.next_version[version] : 0;
    if (version != 0) roots.insert(root);
  };
  plan.redirects.for_each([&](OffsetNumber root) { follow(root, plan.redirect_target[root]); });
  plan.survivors.for_each([&](OffsetNumber offset) {
    if (!plan.group(offset).header.heap_only()) follow(offset, offset);
  });
  return roots;
}

}  // namespace

std::string_view Flaw::advice() const {
  const bool milder_than_its_kind =
      remedy == Remedy::clear_lock || remedy == Remedy::clear_length || remedy == Remedy::relink;
  return milder_than_its_kind ? kRepairLosesNothing : "";
}

OffsetSet PageFindings::misfits() const {
  using enum ProblemCode;
  OffsetSet rows;
  for (const Flaw& flaw : flaws) {
    const ProblemCode code = flaw.damage.code();
    if (flaw.remedy == Remedy::discard &&
        (code == tuple_header || code == tuple_data || code == hint_contradicts_log ||
         code == xid_in_future || code == multixact_in_future))
      rows = rows | flaw.pointers;
  }
  return rows;
}

bool PageFindings::needs(Remedy remedy) const {
  return std::ranges::any_of(flaws, [&](const Flaw& flaw) { return flaw.remedy == remedy; });
}

bool PageFindings::undecided() const {
  return std::ranges::any_of(std::array{Remedy::discard, Remedy::keep_chunk, Remedy::clear_lock,
                                        Remedy::clear_length, Remedy::relink},
                             [&](Remedy remedy) { return needs(remedy); });
}

HeapPageCheck::HeapPageCheck(const cluster::Cluster& cluster, const Table& table,
                             const catalog::ToastIndex* toast)
    : cluster_(cluster),
      table_(table),
      planner_({.cutoffs = {table.cutoffs.oldest_xmin}, .trusts_hints = true},
               cluster.transactions) {
  if (table.columns) values_.emplace(table, toast);
}

const PageFindings& HeapPageCheck::check(const storage::PageOrDamage& read) {
  const PageView page = read.unverified();
  found_ = {};
  try {
    if (read.page().is_new()) {
      // A bit in the visibility map is no fault of the map here, but a sign that the page was lost.
      found_.notes = kZero | kBothBits;
      return found_;
    }
    verify_heap_page(page);
    check_tuples(page);
    check_lsn(page);
  } catch (const Damage& damage) {
    found_.flaws.push_back({damage});
  }
  if (!found_.flaws.empty()) found_.notes |= kFlawed;
  if (found_.undecided()) found_.notes |= kUndecided;
  if (cluster_.is_recent(page) || found_.undecided()) {
    found_.notes |= kBothBits;
    found_.targets.words.fill(UINT64_MAX);
    found_.live_roots = {};
  }
  return found_;
}

// The vacuum's planner is the fast way through a page, but it stops at the first damage.
void HeapPageCheck::check_tuples(PageView page) {
  if (cluster_.is_recent(page)) return check_one_by_one(page);
  try {
    check_planned(page, planner_.plan(page));
  } catch (const Damage& damage) {
    if (damage.code() == ProblemCode::page_header) throw;
    check_one_by_one(page);
    if (!found_.undecided()) check_layout(page);
    if (!found_.undecided()) {
      // A redirect that leads nowhere may be all that is left of a row.
      const OffsetNumber offset = damage.offset().value_or(0);
      const bool keeps_rows =
          damage.code() == ProblemCode::hot_chain && offset != 0 && has_tuple(page, offset);
      add(damage, offset, keeps_rows ? Remedy::relink : Remedy::discard);
    }
  }
  if (values_) check_values(page);
}

// The server waits for the WAL of a permanent table's pages only.
void HeapPageCheck::check_lsn(PageView page) {
  if (cluster_.unreplayed_from ||
      table_.heap.relation->persistence != catalog::Persistence::permanent)
    return;
  try {
    verify_lsn(page, cluster_.control().checkpoint_lsn());
  } catch (const Damage& damage) {
    add(damage, 0, Remedy::new_lsn);
  }
}

void HeapPageCheck::check_planned(PageView page, const heap::PagePlan& plan) {
  heap::Unfrozen unfrozen;
  const HeaderFinding* header = nullptr;
  const heap::TupleGroup* previous = nullptr;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    const LineState state = pointer.state();
    if (state != LineState::normal) {
      if (state != LineState::unused) found_.targets.insert(offset);
      continue;
    }
    const heap::TupleGroup& group = plan.group(offset);
    if (&group != previous) {
      previous = &group;
      header = &look_up(group.header, HeapTuple(page, offset).xvac());
      unfrozen.note(header->unfrozen);
    }
    if (!group.header.heap_only()) found_.targets.insert(offset);
    if (header->damage) add(*header->damage, offset, header->remedy, header->unfrozen);
    if (header->is_visible()) found_.visible.insert(offset);
  }
  found_.live_roots = live_roots_of(plan, found_.visible);
  if ((page.flags() & page_flag::kAllVisible) == 0 || found_.undecided()) return;
  if (!heap::has_wrong_flag(page, plan)) {
    found_.notes |= kFlaggedVisible | kAllVisible;
    if (unfrozen.none()) found_.notes |= kBothBits;
  } else {
    add(heap::wrong_flag_damage(), 0, Remedy::clear_flag);
  }
}

void HeapPageCheck::check_one_by_one(PageView page) {
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (!has_tuple(page, offset)) {
      check_bare_pointer(page, offset);
      continue;
    }
    try {
      const HeapTuple tuple(page, offset);
      verify_tuple_header(tuple, offset);
      if (cluster_.is_recent(page)) continue;
      const HeaderFinding& header = look_up(tuple.header(), tuple.xvac());
      if (header.damage) add(*header.damage, offset, header.remedy, header.unfrozen);
      if (header.is_visible()) found_.visible.insert(offset);
    } catch (const Damage& damage) {
      add(damage, offset);
    }
  }
}

void HeapPageCheck::check_bare_pointer(PageView page, OffsetNumber offset) {
  try {
    heap::verify_bare_pointer(page, offset);
  } catch (const Damage& damage) {
    const LinePointer pointer = page.line_pointer(offset);
    const bool still_redirects = pointer.state() == LineState::redirect &&
                                 pointer.position() != 0 &&
                                 pointer.position() <= page.last_offset();
    add(damage, offset, still_redirects ? Remedy::clear_length : Remedy::discard);
  }
}

// The line pointers have been verified one by one.
void HeapPageCheck::check_layout(PageView page) {
  heap::find_overlaps(page).for_each([&](OffsetNumber offset) {
    add(heap::overlap_damage(), offset);
    found_.visible.erase(offset);
  });
  if (found_.undecided()) return;
  heap::find_abandoned(page).for_each(
      [&](OffsetNumber offset) { add(heap::abandoned_damage(), offset); });
}

// Only visible tuples are checked. The others may rightly have the columns of an ALTER TABLE that
// was rolled back, or have lost their TOAST chunks.
void HeapPageCheck::check_values(PageView page) {
  found_.visible.for_each([&](OffsetNumber offset) {
    try {
      if (values_->check(HeapTuple(page, offset))) found_.notes |= kHasExternal;
    } catch (const Damage& damage) {
      add(damage, offset);
    }
  });
}

const HeaderFinding& HeapPageCheck::look_up(TupleHeader header, Xid xvac) {
  auto& slot = recent_headers_[(header.xmin.value + header.xmax.value * 7 + (header.mask >> 8)) %
                               recent_headers_.size()];
  if (!slot || slot->first != header || header.has(infomask::kMoved)) {
    slot.emplace(header, check_header(cluster_, table_, header, xvac));
  }
  if (slot->second.log_gap) found_.notes |= kLogGap;
  return slot->second;
}

// Pointers for which the user would read the very same line share one flaw.
void HeapPageCheck::add(const Damage& damage, OffsetNumber offset, Remedy remedy,
                        heap::Unfrozen unfrozen) {
  auto flaw = std::ranges::find_if(found_.flaws, [&](const Flaw& known) {
    return known.remedy == remedy && known.damage.code() == damage.code() &&
           std::string_view(known.damage.what()) == damage.what();
  });
  if (flaw == found_.flaws.end()) {
    flaw = found_.flaws.insert(flaw, {offset != 0 ? damage.at_offset(offset) : damage, remedy});
  }
  if (offset != 0) flaw->pointers.insert(offset);
  flaw->unfrozen.note(unfrozen);
}

}  // namespace pgpvac::check
