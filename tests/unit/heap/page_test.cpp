#include "heap/rewrite.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/heap.hpp"
#include "support/samples/history.hpp"

namespace pgpvac::heap {
namespace {

using namespace infomask;
using namespace infomask2;

// A tuple's one value is `value`, and its ctid names `next`.
Item row(std::uint32_t xmin, std::uint32_t xmax = 0, int value = 7, std::uint16_t mask2 = 0,
         OffsetNumber next = 0) {
  const std::uint16_t mask = (mask2 & kHeapOnly) != 0 ? kUpdated : 0;
  return heap_tuple({{xmin}, {xmax}, mask2, mask}, pack(value), next);
}

Item root(std::uint32_t xmin, std::uint32_t xmax, OffsetNumber next) {
  return row(xmin, xmax, 1, kHotUpdated, next);
}

Item version(std::uint32_t xmin, std::uint32_t xmax = 0, OffsetNumber next = 0) {
  return row(xmin, xmax, 2, kHeapOnly | (next != 0 ? kHotUpdated : 0), next);
}

struct Vacuum {
  Page page;
  History history;
  Rules rules{{{prepared}, {50}, {1}}};
  PagePlan plan;
  bool needed = false;

  // The line pointers afterwards: a tuple's value, "dead", "-", or ">" and a redirect's target.
  std::string run(DeadPointers dead_pointers = DeadPointers::keep) {
    const Page before = page;
    plan = PagePlanner(rules, history.transactions).plan(before.view());
    needed = needs_rewrite(before.view(), plan, dead_pointers);
    page.bytes.fill(std::byte{0xAA});
    rewrite(before.view(), plan, rules, dead_pointers, page);
    std::string text;
    for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
      text += (offset > 1 ? " " : "") + shown(offset);
    }
    return text;
  }
  std::string run(const std::vector<Item>& items, DeadPointers dead_pointers = DeadPointers::keep) {
    page = heap_page(items);
    return run(dead_pointers);
  }
  std::string damage(const std::vector<Item>& items) {
    return damage_of([&] { run(items); });
  }
  TupleHeader header(OffsetNumber offset) const { return HeapTuple(page.view(), offset).header(); }
  bool all_visible() const { return (page.view().flags() & page_flag::kAllVisible) != 0; }

 private:
  std::string shown(OffsetNumber offset) const {
    const LinePointer pointer = page.view().line_pointer(offset);
    if (pointer.state() == LineState::redirect) return '>' + std::to_string(pointer.position());
    if (pointer.state() != LineState::normal)
      return pointer.state() == LineState::dead ? "dead" : "-";
    return std::to_string(load<int>(HeapTuple(page.view(), offset).values().data()));
  }
};

}  // namespace

TEST_CASE_METHOD(Vacuum, "a plain page comes out the same when its plan is only recalled") {
  const Page before =
      heap_page({row(long_ago, lately), row(long_ago, 0, 2), bare_pointer(LineState::dead),
                 heap_tuple(kFrozen, pack(4)), bare_pointer(LineState::unused), row(lately, 0, 6)});
  page = before;
  CHECK(run(DeadPointers::free) == "- 2 - 4 - 6");
  REQUIRE(plan.is_plain);
  CHECK(plan.newly_frozen == 2);

  PagePlanner planner(rules, history.transactions);
  const PagePlan& recalled = planner.recall(before.view(), plan.dead_pointers, {}, {});
  Page again;
  CHECK(rewrite(before.view(), recalled, rules, DeadPointers::free, again) == 2);
  CHECK((again.bytes == page.bytes));
  CHECK((recalled.live == 3 && recalled.removed == plan.removed && recalled.all_visible));

  history.transactions.dispute({lately});
  CHECK(damage_of([&] { planner.recall(before.view(), plan.dead_pointers, {}, {}); }) ==
        "hint_contradicts_log at 1");
}

TEST_CASE_METHOD(Vacuum, "a page is not plain if any row needs more than the bits of freezing") {
  for (const std::vector<Item>& items :
       std::vector<std::vector<Item>>{{row(recent)},
                                      {row(prepared)},
                                      {row(long_ago, aborted)},
                                      {row(long_ago, recent)},
                                      {row(aborted)},
                                      {root(long_ago, lately, 2), version(lately)}}) {
    run(items);
    CHECK_FALSE(plan.is_plain);
  }
}

TEST_CASE_METHOD(Vacuum, "dead rows leave pointers, until those may be freed") {
  CHECK(run({row(long_ago, lately), row(long_ago, 0, 2), row(aborted), row(crashed)}) ==
        "dead 2 dead dead");
  CHECK((plan.removal_horizon == Xid{lately} && !all_visible()));
  run();
  CHECK(!needed);

  rules.shorten_line_pointer_array = GENERATE(true, false);
  CHECK(run(DeadPointers::free) == (rules.shorten_line_pointer_array ? "- 2" : "- 2 - -"));
  CHECK(needed);
  CHECK(page.view().flags() == (page_flag::kAllVisible | page_flag::kHasFreeLines));
}

TEST_CASE_METHOD(Vacuum, "what someone may still see, or commit, stays") {
  CHECK(run({row(long_ago, recent, 1), row(long_ago, prepared, 2), row(prepared + 1, 0, 3),
             row(recent, 0, 4)},
            DeadPointers::free) == "1 2 3 4");
  CHECK((plan.live == 2 && plan.not_removable == 1 && !all_visible()));
  CHECK(page.view().prune_xid() == Xid{prepared});
  CHECK(plan.unfrozen_when_written.xid == Xid{prepared});
}

TEST_CASE_METHOD(Vacuum, "a full page is compacted, and its hole is zero") {
  std::vector<Item> items;
  std::string expected;
  for (int i = 1; i <= 226; ++i) {
    items.push_back(row(long_ago + i, i % 2 == 0 ? 0 : int{lately}, i));
    expected += i % 2 == 0 ? std::to_string(i) + ' ' : "- ";
  }
  CHECK(run(items, DeadPointers::free) + ' ' == expected);
  const PageView view = page.view();
  CHECK(view.upper() == kPageSize - 113 * 32);
  CHECK(all_zero(view.bytes().subspan(view.lower(), view.upper() - view.lower())));
  CHECK(free_space(view) == kPageSize - 113 * 32 - 24 - 227 * 4);

  run(std::vector(kMaxHeapOffset, bare_pointer(LineState::dead)));
  CHECK(free_space(page.view()) == 0);
}

TEST_CASE_METHOD(Vacuum, "each row gets its own verdict, however common its header") {
  const int headers = GENERATE(1, 2, 7, 100, 226);
  const int run_length = GENERATE(1, 3, 64);
  std::vector<Item> items;
  std::string expected;
  for (int i = 1; i <= 226; ++i) {
    const int header = i / run_length % headers;
    const bool dead = header % 3 == 1;
    const bool unused = i % 31 == 0;
    items.push_back(unused ? bare_pointer(LineState::unused)
                           : row(long_ago + header, dead ? int{lately} : 0, i));
    expected += unused ? "- " : dead ? "dead " : std::to_string(i) + ' ';
  }
  CHECK(run(items) + ' ' == expected);
  CHECK(plan.live == plan.survivors.size());
}

TEST_CASE_METHOD(Vacuum, "a HOT chain loses its dead start") {
  CHECK(run({root(long_ago, 200, 2), version(200, lately, 3), version(lately)}) == ">3 - 2");
  CHECK(run({root(long_ago, 200, 2), version(200, recent, 3), version(recent)}) == ">2 2 2");
  CHECK(run({root(long_ago, 200, 2), version(200, lately)}) == "dead");
  CHECK(run({bare_pointer(LineState::redirect, 2), version(200, lately, 3), version(lately)}) ==
        ">3 - 2");
  CHECK(run({bare_pointer(LineState::redirect, 2), version(200, lately)}) == "dead");
}

TEST_CASE_METHOD(Vacuum, "a version before a dead one is dead, however recent") {
  CHECK(run({root(long_ago, recent, 2), version(recent, lately, 3), version(lately)}) == ">3 - 2");
}

TEST_CASE_METHOD(Vacuum, "a chain ends at an aborted update, and at a reused pointer") {
  CHECK(run({root(long_ago, aborted, 2), version(aborted)}) == "1");
  CHECK((header(1).mask2 == 0 && !header(1).xmax.valid()));
  CHECK(run({root(long_ago, 200, 2), row(201)}) == "dead 7");
  CHECK(run({root(long_ago, 200, 3), root(long_ago, lately, 3), version(lately)}) == "dead >3 2");
}

TEST_CASE_METHOD(Vacuum, "freezing goes as far as the horizon") {
  run({row(lately), row(recent), row(long_ago, crashed)});
  CHECK((header(1).xmin_frozen() && header(1).xmin == Xid{lately}));
  CHECK(header(2).mask == (kXminCommitted | kXmaxInvalid));
  CHECK(header(3) == TupleHeader{{long_ago}, {}, 0, kXminFrozen | kXmaxInvalid});
  CHECK((plan.newly_frozen == 2 && plan.visibility_horizon == Xid{lately}));
  CHECK((plan.unfrozen_now.xid == Xid{long_ago} && plan.unfrozen_when_written.xid == Xid{recent}));
}

TEST_CASE_METHOD(Vacuum, "a hinted page is written only for what is past the freeze limit") {
  rules.freeze_limit = {GENERATE(lately + 0U, lately + 1U)};
  page = heap_page({heap_tuple({{lately}, {}, 0, kXminCommitted | kXmaxInvalid})});
  page.set_flags(page_flag::kAllVisible);
  run();
  CHECK(needed == (rules.freeze_limit != Xid{lately}));
}

TEST_CASE_METHOD(Vacuum, "a multixact goes unless a member is open") {
  const auto shared = [](Multi multi, int bits) {
    return heap_tuple({{long_ago}, {multi}, 0, static_cast<std::uint16_t>(kXmaxIsMulti | bits)});
  };
  rules.cutoffs.oldest_xmin = {200};
  run({shared(finished_lockers, kLockOnly | kKeyShareLock), shared(update_aborted, 0),
       shared(updated_lately, 0), shared(open_locker, kLockOnly | kKeyShareLock)});
  CHECK((!header(1).xmax.valid() && !header(2).xmax.valid()));
  CHECK(header(3) == TupleHeader{{long_ago}, {lately}, 0, kXminFrozen | kXmaxCommitted});
  CHECK((header(4).multixact().value == open_locker && !header(4).has(kXmaxInvalid)));
  CHECK(plan.unfrozen_when_written.multi.value == open_locker);
  CHECK(plan.unfrozen_when_written.xid == Xid{long_ago});
}

TEST_CASE_METHOD(Vacuum, "a broken chain is damage") {
  CHECK(damage({bare_pointer(LineState::redirect, 1)}) == "hot_chain at 1");
  CHECK(damage({bare_pointer(LineState::redirect, 30000)}) == "hot_chain at 1");
  CHECK(damage({bare_pointer(LineState::redirect, 2), row(lately)}) == "hot_chain at 1");
  CHECK(damage({row(lately), version(lately)}) == "hot_chain at 2");
  CHECK(damage({row(lately), version(long_ago, lately)}) == "hot_chain at 2");
  CHECK(damage({root(long_ago, lately, 2), row(lately)}) == "hot_chain at 1");
  CHECK(damage({root(long_ago, 200, 2), version(200, 200, 3), version(200, 200, 2)}) ==
        "hot_chain at 2");
  CHECK(damage({root(long_ago, prepared, 2), version(prepared, prepared, 2)}) == "hot_chain at 2");
}

TEST_CASE_METHOD(Vacuum, "a hint that the commit log does not bear out is damage") {
  const auto hinted = [&](std::uint32_t xmin, std::uint32_t xmax, std::uint16_t mask) {
    return damage({heap_tuple({{xmin}, {xmax}, 0, mask})});
  };
  CHECK(hinted(aborted, 0, kXminCommitted) == "hint_contradicts_log at 1");
  CHECK(hinted(lately, 0, kXminInvalid) == "hint_contradicts_log at 1");
  CHECK(hinted(prepared, 0, kXminCommitted) == "hint_contradicts_log at 1");
  CHECK(hinted(long_ago, lately, kXmaxInvalid) == "hint_contradicts_log at 1");
  CHECK(hinted(long_ago, aborted, kXmaxCommitted) == "hint_contradicts_log at 1");
  CHECK(hinted(long_ago, updated_lately, kXmaxIsMulti | kXmaxInvalid) ==
        "hint_contradicts_log at 1");
  CHECK(hinted(crashed, 0, kXminCommitted) == "xid_status_lost at 1");
  CHECK(hinted(crashed, 0, kXminInvalid) == "no damage");
  CHECK(hinted(long_ago, lately, kXmaxInvalid | kLockOnly | kExclusiveLock) == "no damage");
}

TEST_CASE_METHOD(Vacuum, "impossible pointers, headers and XIDs are damage") {
  const auto pointer = [](std::size_t position, std::size_t length) {
    return pack(LinePointer::make(LineState::normal, position, length));
  };
  for (const Item& bad : {pointer(8000, 28), pointer(8161, 28), pointer(8160, 40), pointer(8160, 8),
                          pointer(32760, 28)}) {
    CHECK(damage({row(lately), bad}) == "line_pointer at 2");
  }
  CHECK(damage({row(lately), pointer(8160, 28)}) == "line_pointer at 1");
  for (const LineState state : {LineState::unused, LineState::redirect, LineState::dead})
    CHECK(damage({row(lately), pack(LinePointer::make(state, 1, 28))}) == "line_pointer at 2");
  Item long_header = row(lately);
  put(long_header, 22, std::uint8_t{32});
  CHECK(damage({long_header}) == "tuple_header at 1");
  long_header.resize(40);
  CHECK(damage({row(lately), long_header}) == "tuple_header at 2");
  CHECK(damage({row(lately), row(upcoming)}) == "xid_in_future at 2");
  CHECK(damage(std::vector(kMaxHeapOffset + 1, bare_pointer(LineState::dead))) == "page_header");
}

}  // namespace pgpvac::heap
