// Applying a plan: the page is built anew, pruned, frozen and compacted in one go.
#pragma once

#include "base/problem.hpp"
#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// Dead pointers may be freed only once no index entry leads to them.
enum class DeadPointers { free, keep };

// Whether the page gains anything from being rewritten.
bool needs_rewrite(PageView page, const PagePlan& plan, DeadPointers dead_pointers);

// Whether every transaction sees all that is on the page, once the plan is carried out.
bool becomes_all_visible(const PagePlan& plan, DeadPointers dead_pointers);

// Whether the page is flagged all-visible, although it plainly is not.
bool has_wrong_flag(PageView page, const PagePlan& plan);
Damage wrong_flag_damage();

// The result keeps the old LSN and checksum, and its hole is zero.
void rewrite(PageView page, const PagePlan& plan, const Rules& rules, DeadPointers dead_pointers,
             Page& result);

// What the server could still put into a heap page.
std::size_t free_space(PageView page);

}  // namespace pgpvac::heap
