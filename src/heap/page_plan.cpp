#include "heap/page_plan.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "heap/freeze.hpp"
#include "heap/hot_chains.hpp"

namespace pgpvac::heap {
namespace {

using mvcc::Fate;

// A stamp as the two words that it is on disk.
struct StampKey {
  std::uint64_t xids;
  std::uint32_t masks;

  bool matches(const TupleStamp& stamp) const {
    const std::byte* other = bytes_of(stamp).data();
    return xids == load<std::uint64_t>(other) && masks == load<std::uint32_t>(other + 8);
  }
  std::size_t hash() const { return (xids + masks) * 0x9E3779B97F4A7C15 >> 58; }
};
static_assert(sizeof(TupleStamp) == 12);

void keep_newer(Xid& horizon, Xid xid) {
  horizon = newer(horizon, xid);
}

}  // namespace

const PagePlan& PagePlanner::plan(PageView page) {
  verify_heap_page(page);
  if (classify(page)) prune_hot_chains(page, plan_);
  sum_up();
  return plan_;
}

// The hottest loop of a vacuum. Whether a tuple is dead is not predictable, so nothing branches
// on it. Returns whether the page has HOT chains.
bool PagePlanner::classify(PageView page) {
  plan_.survivors = plan_.redirects = plan_.dead_pointers = plan_.removed = {};
  plan_.group_count = 0;
  const unsigned last = page.last_offset();
  const std::size_t upper = page.upper();
  std::size_t tuple_bytes = 0;
  for (unsigned word = 0; word * 64 <= last; ++word) {
    std::uint64_t tuples = 0;
    std::uint64_t removed = 0;
    const unsigned end = std::min(last + 1, word * 64 + 64);
    for (unsigned index = std::max(word * 64, 1U); index < end; ++index) {
      const auto offset = static_cast<OffsetNumber>(index);
      const LinePointer pointer = page.line_pointer(offset);
      if (pointer.state() != LineState::normal) {
        if (pointer.state() == LineState::dead) plan_.dead_pointers.insert(offset);
        if (pointer.state() == LineState::redirect) plan_.redirects.insert(offset);
        continue;
      }
      const std::size_t position = pointer.position();
      const std::size_t length = pointer.length();
      const std::byte* tuple = page.data() + std::min(position, kPageSize - kMinTupleSize);
      if (position < upper || position % kMaxAlign != 0 || position + length > kPageSize ||
          !HeapTuple::has_possible_header(tuple, length)) [[unlikely]] {
        static_cast<void>(HeapTuple(page, offset));  // says what is wrong
      }
      tuple_bytes += align_up(length, kMaxAlign);

      const StampKey key{load<std::uint64_t>(tuple), load<std::uint32_t>(tuple + 18)};
      std::uint16_t group = recent_groups_[key.hash()];
      if (group >= plan_.group_count || !key.matches(plan_.groups[group].stamp)) [[unlikely]] {
        group = add_group(page, offset);
        // A moved tuple's fate also depends on xvac, which is not in the key.
        const bool shareable = !plan_.groups[group].stamp.has(infomask::kMoved);
        recent_groups_[key.hash()] = shareable ? group : UINT16_MAX;
      }
      plan_.group_of[offset] = group;
      ++plan_.groups[group].tuples;
      tuples |= std::uint64_t{1} << index % 64;
      removed |= std::uint64_t{plan_.groups[group].removable} << index % 64;
    }
    plan_.survivors.words[word] = tuples & ~removed;
    plan_.removed.words[word] = removed;
    plan_.dead_pointers.words[word] |= removed;
  }
  if (tuple_bytes > kPageSize - upper) {
    throw Damage(ProblemCode::line_pointer, "the page's tuples overlap");
  }
  const auto groups = std::span(plan_.groups).first(plan_.group_count);
  return !plan_.redirects.empty() ||
         std::any_of(groups.begin(), groups.end(), [](const TupleGroup& group) {
           return (group.stamp.mask2 & (infomask2::kHeapOnly | infomask2::kHotUpdated)) != 0;
         });
}

std::uint16_t PagePlanner::add_group(PageView page, OffsetNumber offset) {
  const HeapTuple tuple(page, offset);
  TupleGroup& group = plan_.groups[plan_.group_count];
  group.stamp = tuple.stamp();
  try {
    group.verdict = mvcc::judge(group.stamp, tuple.xvac(), rules_.cutoffs, transactions_);
  } catch (const Damage& damage) {
    throw damage.at_offset(offset);
  }
  group.removable = group.verdict.removable();
  group.tuples = 0;
  return plan_.group_count++;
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
    if (group.removable || group.tuples == 0) continue;

    group.rewritten = freeze(verdict, rules_.cutoffs.oldest_xmin);
    const bool xmin_settled = group.rewritten.xmin_frozen() || !group.stamp.xmin.normal();
    if (verdict.visible()) plan_.live += group.tuples;
    if (verdict.fate == Fate::recently_dead) plan_.not_removable += group.tuples;
    if (group.rewritten != verdict.hinted) plan_.newly_frozen += group.tuples;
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
