#include "heap/rewrite.hpp"

#include <algorithm>

#include "base/vectorised.hpp"

namespace pgpvac::heap {
namespace {

struct Packed {
  std::size_t upper = kPageSize;
  unsigned newly_frozen = 0;  // counted only on a plain page
};

// Puts the survivors at the end of `result`. If they do not move, they are there already.
template <bool kIsPlain, bool kMoves>
[[gnu::always_inline]] inline Packed place_survivors(PageView page, const PagePlan& plan,
                                                     std::byte* __restrict result,
                                                     LinePointer* __restrict pointers) {
  Packed packed;
  for (std::size_t first = 0; first < OffsetSet::kBits; first += 64) {
    const std::byte* old_pointers =
        page.data() + kPageHeaderSize - sizeof(LinePointer) + first * sizeof(LinePointer);
    for (std::uint64_t rest = plan.survivors.words[first / 64]; rest != 0; rest &= rest - 1) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(rest));
      const auto old = load<LinePointer>(old_pointers + bit * sizeof(LinePointer));
      const std::byte* old_tuple = page.data() + old.position();
      packed.upper = kMoves ? packed.upper - old.aligned_length() : old.position();
      std::byte* tuple = result + packed.upper;
      if (kMoves) copy_item<32>(tuple, old_tuple, old.aligned_length());
      if (kIsPlain) {
        const auto mask = load<std::uint16_t>(old_tuple + tuple_field::kInfomask);
        store<std::uint16_t>(tuple + tuple_field::kInfomask, mask | PagePlan::kPlainFreeze);
        packed.newly_frozen += (~mask & infomask::kXminFrozen) != 0 ? 1 : 0;
      } else {
        plan.groups[plan.group_of[first + bit]].rewritten.write(tuple);
      }
      pointers[first + bit] = kMoves ? old.moved_to(packed.upper) : old;
    }
  }
  if (!kMoves) packed.upper = page.upper();
  return packed;
}

// A page that is only frozen keeps its layout, so all its tuples are copied as one run.
PGPVAC_VECTORISED Packed pack_survivors(PageView page, const PagePlan& plan,
                                        std::byte* __restrict result,
                                        LinePointer* __restrict pointers) {
  if (!plan.is_packed || !plan.removed.empty()) {
    return plan.is_plain ? place_survivors<true, true>(page, plan, result, pointers)
                         : place_survivors<false, true>(page, plan, result, pointers);
  }
  std::memcpy(result + page.upper(), page.data() + page.upper(), kPageSize - page.upper());
  return plan.is_plain ? place_survivors<true, false>(page, plan, result, pointers)
                       : place_survivors<false, false>(page, plan, result, pointers);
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

unsigned rewrite(PageView page, const PagePlan& plan, const Rules& rules,
                 DeadPointers dead_pointers, Page& result) {
  std::array<LinePointer, kMaxHeapOffset + 1> pointers{};
  const auto [upper, newly_frozen] = pack_survivors(page, plan, result.data(), pointers.data());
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
  return plan.is_plain ? newly_frozen : plan.newly_frozen;
}

std::size_t free_space(PageView page) {
  const std::size_t hole = page.upper() - page.lower();
  const bool out_of_pointers =
      page.last_offset() >= kMaxHeapOffset && (page.flags() & page_flag::kHasFreeLines) == 0;
  return hole < sizeof(LinePointer) || out_of_pointers ? 0 : hole - sizeof(LinePointer);
}

}  // namespace pgpvac::heap
