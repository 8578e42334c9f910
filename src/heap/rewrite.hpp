// Applying a plan. The page is built anew in one pass, which prunes, freezes and compacts it.
#pragma once

#include "base/problem.hpp"
#include "heap/page_plan.hpp"

namespace pgpvac::heap {

// Whether LP_DEAD pointers become LP_UNUSED. They may only once no index entry leads to them.
enum class DeadPointers { free, keep };

// Whether the page gains anything from being rewritten.
bool needs_rewrite(PageView page, const PagePlan& plan, DeadPointers dead_pointers);

// Whether every transaction sees all that is on the page, once the plan is carried out.
bool becomes_all_visible(const PagePlan& plan, DeadPointers dead_pointers);

// Whether the page has PD_ALL_VISIBLE although it holds a dead pointer, or a tuple that is deleted
// or not committed.
bool has_wrong_flag(PageView page, const PagePlan& plan);
Damage wrong_flag_damage();

// The result keeps the old LSN and checksum. Its free space between pd_lower and pd_upper is
// zeroed. Returns how many tuples it has frozen, which a recalled plan does not know.
unsigned rewrite(PageView page, const PagePlan& plan, const Rules& rules,
                 DeadPointers dead_pointers, Page& result);

// How many bytes a new tuple could take on this page. PageGetHeapFreeSpace, bufpage.c
std::size_t free_space(PageView page);

}  // namespace pgpvac::heap
