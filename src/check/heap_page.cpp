#include "check/heap_page.hpp"

#include <algorithm>

#include "format/maps.hpp"

namespace pgpvac::check {
namespace {

using namespace block_note;
using visibility_map::kAllVisible;
using visibility_map::kBothBits;

bool has_tuple(PageView page, OffsetNumber offset) {
  return page.line_pointer(offset).state() == LineState::normal;
}

}  // namespace

bool PageFindings::needs(Remedy remedy) const {
  return std::ranges::any_of(flaws, [&](const Flaw& flaw) { return flaw.remedy == remedy; });
}

HeapPageCheck::HeapPageCheck(const Subject& subject, const Table& table,
                             const catalog::ToastIndex* toast)
    : subject_(subject),
      table_(table),

      planner_({.cutoffs = {table.cutoffs.oldest_xmin}}, subject.transactions) {
  if (table.columns) values_.emplace(*table.columns, toast);
}

const PageFindings& HeapPageCheck::check(BlockNumber block, PageView page) {
  return run(block, page, subject_.checksums());
}

const PageFindings& HeapPageCheck::check_edited(PageView page) {
  return run({}, page, false);
}

const PageFindings& HeapPageCheck::run(BlockNumber block, PageView page, bool checksums) {
  found_ = {};
  try {
    verify_page(page, block, checksums);
    if (page.is_new()) return found_;
    verify_heap_page(page);
    check_tuples(page);
  } catch (const Damage& damage) {
    found_.flaws.push_back({damage});
  }
  if (!found_.flaws.empty()) found_.notes |= kFlawed;
  if (subject_.is_recent(page) || found_.undecided()) {
    found_.notes |= kBothBits;
    found_.targets.words.fill(UINT64_MAX);
  }
  return found_;
}

// The vacuum's planner is the fast way through a page, but it stops at the first damage.
void HeapPageCheck::check_tuples(PageView page) {
  if (subject_.is_recent(page)) return check_one_by_one(page);
  try {
    check_planned(page, planner_.plan(page));
  } catch (const Damage& damage) {
    check_one_by_one(page);
    if (!found_.undecided()) check_overlaps(page);
    if (!found_.undecided()) add(damage, damage.offset().value_or(0));
  }
  if (values_) check_values(page);
}

void HeapPageCheck::check_planned(PageView page, const heap::PagePlan& plan) {
  bool all_live = true;
  heap::Unfrozen unfrozen;
  const StampFinding* stamp = nullptr;
  const heap::TupleGroup* previous = nullptr;
  // Tuples that lie in the order of their pointers, as most do, cannot overlap.
  std::size_t ceiling = kPageSize;
  bool in_order = true;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    const LineState state = pointer.state();
    if (state != LineState::normal) {
      if (state != LineState::unused) found_.targets.insert(offset);
      all_live &= state != LineState::dead;
      continue;
    }
    in_order &= std::size_t{pointer.position()} + pointer.length() <= ceiling;
    ceiling = pointer.position();
    const heap::TupleGroup& group = plan.group(offset);
    if (&group != previous) {
      previous = &group;
      stamp = &look_up(group.stamp, HeapTuple(page, offset).xvac());
      all_live &= group.verdict.fate == mvcc::Fate::live;
      unfrozen.note(stamp->unfrozen);
    }
    if (!group.stamp.heap_only()) found_.targets.insert(offset);
    if (stamp->damage) add(*stamp->damage, offset, stamp->remedy, stamp->unfrozen);
    if (stamp->is_visible()) found_.visible.insert(offset);
  }
  if (!in_order) check_overlaps(page);
  if ((page.flags() & page_flag::kAllVisible) == 0 || found_.undecided()) return;
  if (all_live) {
    found_.notes |= kFlaggedVisible | kAllVisible;
    if (unfrozen.none()) found_.notes |= kBothBits;
  } else {
    add({ProblemCode::visibility_map,
         "the page is marked all-visible, but holds a row that is not"},
        0, Remedy::clear_flag);
  }
}

void HeapPageCheck::check_one_by_one(PageView page) {
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (!has_tuple(page, offset)) continue;
    try {
      const HeapTuple tuple(page, offset);
      if (subject_.is_recent(page)) continue;
      const StampFinding& stamp = look_up(tuple.stamp(), tuple.xvac());
      if (stamp.damage) add(*stamp.damage, offset, stamp.remedy, stamp.unfrozen);
      if (stamp.is_visible()) found_.visible.insert(offset);
    } catch (const Damage& damage) {
      add(damage, offset);
    }
  }
}

// The line pointers have been verified one by one.
void HeapPageCheck::check_overlaps(PageView page) {
  const auto blame = [&](OffsetNumber offset) {
    add({ProblemCode::line_pointer, "the tuple shares its bytes with another"}, offset);
    found_.visible.erase(offset);
  };
  std::array<OffsetNumber, kPageSize / kMaxAlign> starting_at{};
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (!has_tuple(page, offset)) continue;
    OffsetNumber& owner = starting_at[page.line_pointer(offset).position() / kMaxAlign];
    // Of two pointers to one tuple, its ctid tells the right one.
    const bool takes_over = owner == 0 || HeapTuple(page, offset).ctid().offset == offset;
    if (owner != 0) blame(takes_over ? owner : offset);
    if (takes_over) owner = offset;
  }
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (!has_tuple(page, offset)) continue;
    const LinePointer pointer = page.line_pointer(offset);
    const auto inside =
        std::span(starting_at)
            .subspan(pointer.position() / kMaxAlign + 1, (pointer.length() - 1U) / kMaxAlign);
    if (!all_zero(std::as_bytes(inside))) blame(offset);
  }
}

// Others may have the columns of an ALTER TABLE that was rolled back, or have lost their chunks.
void HeapPageCheck::check_values(PageView page) {
  found_.visible.for_each([&](OffsetNumber offset) {
    try {
      if (values_->check(HeapTuple(page, offset))) found_.notes |= kHasExternal;
    } catch (const Damage& damage) {
      add(damage, offset);
    }
  });
}

const StampFinding& HeapPageCheck::look_up(TupleStamp stamp, Xid xvac) {
  auto& slot = recent_stamps_[(stamp.xmin.value + stamp.xmax.value * 7 + (stamp.mask >> 8)) %
                              recent_stamps_.size()];
  if (!slot || slot->first != stamp || stamp.has(infomask::kMoved)) {
    slot.emplace(stamp, check_stamp(subject_, table_, stamp, xvac));
  }
  if (slot->second.log_gap) found_.notes |= kLogGap;
  return slot->second;
}

void HeapPageCheck::add(const Damage& damage, OffsetNumber offset, Remedy remedy,
                        heap::Unfrozen unfrozen) {
  auto flaw = std::ranges::find_if(found_.flaws, [&](const Flaw& known) {
    return known.remedy == remedy && std::string_view(known.damage.what()) == damage.what();
  });
  if (flaw == found_.flaws.end()) {
    flaw = found_.flaws.insert(flaw, {offset != 0 ? damage.at_offset(offset) : damage, remedy});
  }
  if (offset != 0) flaw->pointers.insert(offset);
  flaw->unfrozen.note(unfrozen);
}

}  // namespace pgpvac::check
