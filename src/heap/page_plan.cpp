#include "heap/page_plan.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "base/vectorised.hpp"
#include "heap/freeze.hpp"
#include "heap/hot_chains.hpp"

namespace pgpvac::heap {
namespace {

using mvcc::Fate;

struct PointerSummary {
  bool all_normal = true;
  bool has_bad_tuple = false;
  std::size_t tuple_bytes = 0;
};

// Without a branch, so that it runs on vectors.
PGPVAC_VECTORISED PointerSummary summarise_pointers(const std::byte* page) {
  const PageView view(page);
  const std::uint32_t upper = view.upper();
  const std::uint32_t count = view.last_offset();
  std::uint32_t other = 0;
  std::uint32_t bad = 0;
  std::uint32_t bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = load<std::uint32_t>(page + kPageHeaderSize + i * sizeof(LinePointer));
    const std::uint32_t position = bits & 0x7FFF;
    const std::uint32_t length = bits >> 17;
    const std::uint32_t normal = (bits >> 15 & 3) == 1 ? UINT32_MAX : 0;
    // A difference that is negative shows in the sign bit.
    const std::uint32_t margins = (position - upper) | (length - std::uint32_t{kMinTupleSize}) |
                                  (std::uint32_t{kPageSize} - position - length);
    bad |= normal & (margins >> 31 | (position & 7));
    bytes += normal & (length + 7) & ~7U;
    other |= ~normal;
  }
  return {other == 0, bad != 0, bytes};
}

// Sorts the line pointers by state, and returns those that have tuples.
OffsetSet sort_pointers(PageView page, PagePlan& plan) {
  const PointerSummary summary = summarise_pointers(page.data());
  OffsetSet tuples = OffsetSet::up_to(page.last_offset());
  plan.redirects = plan.dead_pointers = {};
  for (std::size_t word = 0; !summary.all_normal && word < tuples.words.size(); ++word) {
    std::uint64_t odd = 0;   // normal or dead
    std::uint64_t high = 0;  // redirect or dead
    for (std::uint64_t rest = tuples.words[word]; rest != 0; rest &= rest - 1) {
      const int bit = std::countr_zero(rest);
      const auto state = static_cast<std::uint64_t>(
          page.line_pointer(static_cast<OffsetNumber>(word * 64 + bit)).state());
      odd |= (state & 1) << bit;
      high |= state >> 1 << bit;
    }
    tuples.words[word] = odd & ~high;
    plan.redirects.words[word] = high & ~odd;
    plan.dead_pointers.words[word] = high & odd;
  }
  if (summary.has_bad_tuple)
    tuples.for_each([&](OffsetNumber offset) { page.item(offset, kMinTupleSize); });
  if (summary.tuple_bytes > kPageSize - page.upper()) {
    throw Damage(ProblemCode::line_pointer, "the page's tuples overlap");
  }
  return tuples;
}

bool has_chains(const PagePlan& plan) {
  const auto groups = std::span(plan.groups).first(plan.group_count);
  return !plan.redirects.empty() ||
         std::any_of(groups.begin(), groups.end(), [](const TupleGroup& group) {
           return (group.stamp.mask2 & (infomask2::kHeapOnly | infomask2::kHotUpdated)) != 0;
         });
}

void count_survivors(PagePlan& plan) {
  const auto groups = std::span(plan.groups).first(plan.group_count);
  const auto stays = [](const TupleGroup& group) { return !group.verdict.removable(); };
  if (std::count_if(groups.begin(), groups.end(), stays) == 1) {
    std::find_if(groups.begin(), groups.end(), stays)->survivors = plan.survivors.size();
  } else {
    plan.survivors.for_each(
        [&](OffsetNumber offset) { ++groups[plan.group_of[offset]].survivors; });
  }
}

void keep_newer(Xid& horizon, Xid xid) {
  horizon = newer(horizon, xid);
}

}  // namespace

const PagePlan& PagePlanner::plan(PageView page) {
  verify_heap_page(page);
  classify(page, sort_pointers(page, plan_));
  if (has_chains(plan_)) prune_hot_chains(page, plan_);
  count_survivors(plan_);
  sum_up();
  return plan_;
}

// The hottest loop of a vacuum. Whether a tuple is dead is not predictable, so nothing branches on
// it. Meanwhile the page that follows in memory is fetched, as a scan wants that one next.
void PagePlanner::classify(PageView page, const OffsetSet& tuples) {
  plan_.group_count = 0;
  if (++page_serial_ == 1U << 24) {
    known_stamps_ = {};
    page_serial_ = 1;
  }
  const std::uint64_t serial = std::uint64_t{page_serial_} << 40;
  const std::byte* ahead = page.data() + kPageSize;
  for (std::size_t word = 0; word < tuples.words.size(); ++word) {
    std::uint64_t removed = 0;
    for (std::uint64_t rest = tuples.words[word]; rest != 0; rest &= rest - 1) {
      const auto offset = static_cast<OffsetNumber>(word * 64 + std::countr_zero(rest));
      const LinePointer pointer = page.line_pointer(offset);
      const std::byte* tuple = page.data() + pointer.position();
      const auto xids = load<std::uint64_t>(tuple);
      const std::uint64_t masks = load<std::uint64_t>(tuple + 15) >> 24 | serial;
      KnownStamp& known = known_stamps_[(xids + masks) * 0x9E3779B97F4A7C15 >> 58];
      if (known.xids != xids || known.masks != masks || known.header_length > pointer.length())
          [[unlikely]] {
        known = add_group(page, offset, xids, masks);
      }
      plan_.group_of[offset] = known.group;
      removed |= known.removable & rest & -rest;
      __builtin_prefetch(ahead + (tuple - page.data()), 0, 2);
    }
    plan_.survivors.words[word] = tuples.words[word] & ~removed;
    plan_.removed.words[word] = removed;
    plan_.dead_pointers.words[word] |= removed;
  }
}

PagePlanner::KnownStamp PagePlanner::add_group(PageView page, OffsetNumber offset,
                                               std::uint64_t xids, std::uint64_t masks) {
  const HeapTuple tuple(page, offset);
  TupleGroup& group = plan_.groups[plan_.group_count];
  group.stamp = tuple.stamp();
  group.survivors = 0;
  try {
    group.verdict = mvcc::judge(group.stamp, tuple.xvac(), rules_.cutoffs, transactions_);
  } catch (const Damage& damage) {
    throw damage.at_offset(offset);
  }
  // A moved tuple's fate also depends on xvac, so no other tuple may match it.
  return {xids, group.stamp.has(infomask::kMoved) ? 0 : masks,
          group.verdict.removable() ? UINT64_MAX : 0,
          static_cast<std::uint16_t>(tuple.header_length()), plan_.group_count++};
}

void PagePlanner::sum_up() {
  plan_.live = plan_.not_removable = plan_.newly_frozen = 0;
  plan_.all_visible = true;
  plan_.needs_stamps = false;
  plan_.unfrozen_now = plan_.unfrozen_when_written = {};
  plan_.removal_horizon = plan_.visibility_horizon = {};
  Unfrozen updaters;
  for (TupleGroup& group : std::span(plan_.groups).first(plan_.group_count)) {
    const mvcc::Verdict& verdict = group.verdict;
    if (verdict.fate == Fate::dead) keep_newer(plan_.removal_horizon, verdict.updater);
    if (group.survivors == 0) continue;

    group.rewritten = freeze(verdict, rules_.cutoffs.oldest_xmin);
    const bool xmin_settled = group.rewritten.xmin_frozen() || !group.stamp.xmin.normal();
    if (verdict.visible()) plan_.live += group.survivors;
    if (verdict.fate == Fate::recently_dead) plan_.not_removable += group.survivors;
    if (group.rewritten != verdict.hinted) plan_.newly_frozen += group.survivors;
    if (group.rewritten.xmin_frozen() && !group.stamp.xmin_frozen()) {
      keep_newer(plan_.visibility_horizon, group.stamp.xmin);
    }
    plan_.all_visible &= verdict.fate == Fate::live && xmin_settled;
    updaters.note(verdict.updater);
    plan_.unfrozen_now.note(unfrozen_in(group.stamp, verdict));
    plan_.unfrozen_when_written.note(unfrozen_in(group.rewritten, verdict));
    // A finished multixact's members, and an xvac, are in no sum, so they must not stay.
    const bool hides_xids = (group.stamp.has(infomask::kXmaxIsMulti) && !verdict.xmax_open) ||
                            group.stamp.has(infomask::kMoved);
    plan_.needs_stamps |=
        verdict.hinted != group.stamp || (hides_xids && group.rewritten != group.stamp);
  }
  plan_.oldest_updater = updaters.xid;
  const Unfrozen& now = plan_.unfrozen_now;
  const bool past_limit = (now.xid.valid() && now.xid.precedes(rules_.freeze_limit)) ||
                          (now.multi.valid() && now.multi.precedes(rules_.multi_limit));
  plan_.needs_stamps |= past_limit && plan_.newly_frozen > 0;
}

}  // namespace pgpvac::heap
