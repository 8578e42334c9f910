#include "heap/page_plan.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "heap/freeze.hpp"
#include "heap/hot_chains.hpp"
#include "mvcc/hints.hpp"
#include "mvcc/transactions.hpp"

namespace pgpvac::heap {
namespace {

using mvcc::TupleStatus;

bool has_chains(const PagePlan& plan) {
  const auto groups = std::span(plan.groups).first(plan.group_count);
  return !plan.redirects.empty() ||
         std::any_of(groups.begin(), groups.end(), [](const TupleGroup& group) {
           return (group.header.mask2 & (infomask2::kHeapOnly | infomask2::kHotUpdated)) != 0;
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

bool is_plain(const TupleGroup& group) {
  TupleHeader frozen = group.header;
  frozen.mask |= PagePlan::kPlainFreeze;
  const bool is_newly_frozen = group.rewritten != group.verdict.hinted;
  return group.rewritten == frozen && !frozen.xmax.valid() &&
         is_newly_frozen != group.header.xmin_frozen();
}

bool has_unhinted_abort(const TupleGroup& group) {
  const TupleHeader header = group.header;
  if (group.verdict.status == TupleStatus::aborted) return !header.has(infomask::kXminInvalid);
  return group.verdict.status == TupleStatus::live && header.xmax.valid() &&
         !header.has(infomask::kXmaxInvalid) && !header.xmax_only_locks();
}

void keep_newer(Xid& horizon, Xid xid) {
  horizon = newer(horizon, xid);
}

}  // namespace

const PagePlan& PagePlanner::plan(PageView page) {
  verify_heap_page(page);
  columns_.load(page);
  plan_.shortest_tuple = columns_.shortest_tuple();
  plan_.is_packed = columns_.is_packed();
  classify(page);
  plan_.has_chains = has_chains(plan_);
  if (plan_.has_chains) prune_hot_chains(page, plan_);
  count_survivors(plan_);
  sum_up();
  return plan_;
}

const PagePlan& PagePlanner::recall(PageView page, const OffsetSet& dead_pointers,
                                    Xid removal_horizon, Xid visibility_horizon) {
  // A hint in any table may since have cast doubt on a transaction that deleted rows here.
  if (transactions_.has_disputes()) return plan(page);
  verify_heap_page(page);
  columns_.load_pointers(page);
  plan_.shortest_tuple = columns_.shortest_tuple();
  plan_.is_packed = columns_.is_packed();
  plan_.group_count = 0;
  plan_.has_chains = false;
  plan_.redirects = {};
  plan_.dead_pointers = dead_pointers;
  plan_.removed = columns_.tuples() & dead_pointers;
  plan_.survivors = columns_.tuples() - dead_pointers;
  sum_up();
  plan_.live = plan_.survivors.size();
  plan_.removal_horizon = removal_horizon;
  plan_.visibility_horizon = visibility_horizon;
  return plan_;
}

void PagePlanner::classify(PageView page) {
  plan_.group_count = 0;
  plan_.removed = {};
  OffsetNumber model = 0;
  take_common_headers(page).for_each([&](OffsetNumber offset) {
    if (model == 0 || !columns_.alike(model, offset) || !stands_for_others(page, model)) {
      add_group(page, offset);
      model = offset;
    }
    plan_.group_of[offset] = plan_.group_of[model];
    if (plan_.group(offset).verdict.removable()) plan_.removed.insert(offset);
  });
  plan_.survivors = columns_.tuples() - plan_.removed;
  plan_.redirects = columns_.redirects();
  plan_.dead_pointers = columns_.dead_pointers() | plan_.removed;
}

// Groups the tuples by comparing one header at a time with the whole page. That is fast while many
// tuples share a header, so it stops after a few headers that match no other tuple. Returns the
// tuples that have no group yet.
OffsetSet PagePlanner::take_common_headers(PageView page) {
  constexpr unsigned kMostMisses = 3;
  OffsetSet rest = columns_.tuples();
  for (unsigned misses = 0; misses < kMostMisses && !rest.empty();) {
    const OffsetNumber model = rest.first();
    if (!stands_for_others(page, model)) break;
    const bool removable = add_group(page, model).verdict.removable();
    OffsetSet alike = columns_.label_alike(model, plan_.group_of[model], plan_.group_of);
    rest = rest - alike;
    if (removable) plan_.removed = plan_.removed | alike;
    alike.erase(model);
    if (alike.empty()) ++misses;
  }
  return rest;
}

// Whether this tuple's checks and verdict also hold for every tuple with the same header. They do
// not if the header is longer than some tuple on the page, or if the tuple is HEAP_MOVED, because
// then the verdict also depends on xvac, which is not compared.
bool PagePlanner::stands_for_others(PageView page, OffsetNumber offset) const {
  const HeapTuple tuple(page, offset);
  return tuple.header_length() <= columns_.shortest_tuple() &&
         !tuple.header().has(infomask::kMoved);
}

const TupleGroup& PagePlanner::add_group(PageView page, OffsetNumber offset) {
  const HeapTuple tuple(page, offset);
  TupleGroup& group = plan_.groups[plan_.group_count];
  group.header = tuple.header();
  group.survivors = 0;
  verify_tuple_header(tuple, offset);
  try {
    group.verdict =
        mvcc::satisfies_vacuum(group.header, tuple.xvac(), rules_.cutoffs, transactions_);
    if (!rules_.trusts_hints) {
      if (auto lost = mvcc::check_hints(group.header, tuple.xvac(), group.verdict, transactions_))
        throw Damage(*lost);
      if (group.verdict.removable() || has_unhinted_abort(group))
        mvcc::require_undisputed(group.header, tuple.xvac(), transactions_);
    }
  } catch (const Damage& damage) {
    throw damage.at_offset(offset);
  }
  plan_.group_of[offset] = plan_.group_count++;
  return group;
}

void PagePlanner::sum_up() {
  plan_.live = plan_.not_removable = plan_.newly_frozen = 0;
  plan_.all_visible = true;
  plan_.needs_headers = plan_.has_unhinted_abort = false;
  plan_.unfrozen_now = plan_.unfrozen_when_written = {};
  plan_.removal_horizon = plan_.visibility_horizon = {};
  plan_.is_plain = !plan_.has_chains;
  Unfrozen updaters;
  for (TupleGroup& group : std::span(plan_.groups).first(plan_.group_count)) {
    const mvcc::Verdict& verdict = group.verdict;
    if (verdict.status == TupleStatus::dead) keep_newer(plan_.removal_horizon, verdict.updater);
    plan_.has_unhinted_abort |= has_unhinted_abort(group);
    if (group.survivors == 0) continue;

    group.rewritten = freeze(verdict, rules_.cutoffs.oldest_xmin);
    const bool xmin_settled = group.rewritten.xmin_frozen() || !group.header.xmin.normal();
    if (verdict.visible()) plan_.live += group.survivors;
    if (verdict.status == TupleStatus::recently_dead) plan_.not_removable += group.survivors;
    if (group.rewritten != verdict.hinted) plan_.newly_frozen += group.survivors;
    if (group.rewritten.xmin_frozen() && !group.header.xmin_frozen()) {
      keep_newer(plan_.visibility_horizon, group.header.xmin);
    }
    plan_.all_visible &= verdict.status == TupleStatus::live && xmin_settled;
    plan_.is_plain &= is_plain(group);
    updaters.note(verdict.updater);
    plan_.unfrozen_now.note(unfrozen_in(group.header, verdict));
    plan_.unfrozen_when_written.note(unfrozen_in(group.rewritten, verdict));
    // unfrozen_in() reports neither the members of a finished multixact nor an xvac. relfrozenxid
    // could advance past them, so the page must be written to remove them.
    const bool hides_xids = (group.header.has(infomask::kXmaxIsMulti) && !verdict.xmax_open) ||
                            group.header.has(infomask::kMoved);
    plan_.needs_headers |=
        verdict.hinted != group.header || (hides_xids && group.rewritten != group.header);
  }
  plan_.is_plain &= plan_.all_visible && !plan_.has_unhinted_abort;
  plan_.oldest_updater = updaters.xid;
  const Unfrozen& now = plan_.unfrozen_now;
  const bool past_limit = (now.xid.valid() && now.xid.precedes(rules_.freeze_limit)) ||
                          (now.multi.valid() && now.multi.precedes(rules_.multi_limit));
  plan_.needs_headers |= past_limit && plan_.newly_frozen > 0;
}

}  // namespace pgpvac::heap
