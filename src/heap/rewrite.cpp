#include "heap/rewrite.hpp"

#include <algorithm>

#include "base/vectorised.hpp"

namespace pgpvac::heap {
namespace {

// Packs the survivors at the end of `result`, and returns where they start.
PGPVAC_VECTORISED std::size_t pack_survivors(PageView page, const PagePlan& plan,
                                             std::byte* __restrict result,
                                             LinePointer* __restrict pointers) {
  std::size_t upper = kPageSize;
  for (std::size_t first = 0; first < OffsetSet::kBits; first += 64) {
    const std::byte* old_pointers =
        page.data() + kPageHeaderSize - sizeof(LinePointer) + first * sizeof(LinePointer);
    for (std::uint64_t rest = plan.survivors.words[first / 64]; rest != 0; rest &= rest - 1) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(rest));
      const auto old = load<LinePointer>(old_pointers + bit * sizeof(LinePointer));
      upper -= old.aligned_length();
      std::byte* tuple = result + upper;
      copy_item<32>(tuple, page.data() + old.position(), old.aligned_length());
      plan.groups[plan.group_of[first + bit]].rewritten.write(tuple);
      pointers[first + bit] = old.moved_to(upper);
    }
  }
  return upper;
}

bool may_be_all_visible(const PagePlan& plan) {
  return plan.dead_pointers.empty() && !plan.oldest_updater.valid() &&
         plan.live == plan.survivors.size();
}

// Whether the rewritten page has PD_ALL_VISIBLE. An existing flag is kept even if an xmin is newer
// than our horizon, because a replication slot may have moved the horizon back since the server set
// it. It is cleared only for a dead pointer, or a tuple that is deleted or not committed.
bool flags_all_visible(PageView page, const PagePlan& plan, DeadPointers dead_pointers) {
  const bool flagged = (page.flags() & page_flag::kAllVisible) != 0;
  return becomes_all_visible(plan, dead_pointers) || (flagged && may_be_all_visible(plan));
}

}  // namespace

bool becomes_all_visible(const PagePlan& plan, DeadPointers dead_pointers) {
  return plan.all_visible && (dead_pointers == DeadPointers::free || plan.dead_pointers.empty());
}

bool has_wrong_flag(PageView page, const PagePlan& plan) {
  return (page.flags() & page_flag::kAllVisible) != 0 &&
         !(plan.removed.empty() && may_be_all_visible(plan));
}

Damage wrong_flag_damage() {
  return {ProblemCode::visibility_map,
          "the page is marked all-visible, but holds a row that is not"};
}

bool needs_rewrite(PageView page, const PagePlan& plan, DeadPointers dead_pointers) {
  return plan.needs_headers || !plan.removed.empty() ||
         (dead_pointers == DeadPointers::free && !plan.dead_pointers.empty()) ||
         flags_all_visible(page, plan, dead_pointers) !=
             ((page.flags() & page_flag::kAllVisible) != 0);
}

void rewrite(PageView page, const PagePlan& plan, const Rules& rules, DeadPointers dead_pointers,
             Page& result) {
  std::array<LinePointer, kMaxHeapOffset + 1> pointers{};
  const std::size_t upper = pack_survivors(page, plan, result.data(), pointers.data());
  plan.redirects.for_each([&](OffsetNumber offset) {
    pointers[offset] = LinePointer::make(LineState::redirect, plan.redirect_target[offset]);
  });
  OffsetSet used = plan.survivors | plan.redirects;
  if (dead_pointers == DeadPointers::keep) {
    plan.dead_pointers.for_each(
        [&](OffsetNumber offset) { pointers[offset] = LinePointer::make(LineState::dead); });
    used = used | plan.dead_pointers;
  }

  std::size_t count = page.last_offset();
  if (rules.shorten_line_pointer_array)
    count = std::min<std::size_t>(count, std::max<OffsetNumber>(used.last(), 1));
  const std::size_t lower = kPageHeaderSize + count * sizeof(LinePointer);
  std::memcpy(result.data(), page.data(), kPageHeaderSize);
  std::memcpy(result.data() + kPageHeaderSize, &pointers[1], count * sizeof(LinePointer));
  std::memset(result.data() + lower, 0, upper - lower);
  result.set_lower(lower);
  result.set_upper(upper);
  result.set_prune_xid(plan.oldest_updater);
  result.set_flags((used.size() < count ? page_flag::kHasFreeLines : 0) |
                   (flags_all_visible(page, plan, dead_pointers) ? page_flag::kAllVisible : 0));
}

std::size_t free_space(PageView page) {
  const std::size_t hole = page.upper() - page.lower();
  const bool out_of_pointers =
      page.last_offset() >= kMaxHeapOffset && (page.flags() & page_flag::kHasFreeLines) == 0;
  return hole < sizeof(LinePointer) || out_of_pointers ? 0 : hole - sizeof(LinePointer);
}

}  // namespace pgpvac::heap
