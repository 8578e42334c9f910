#include "modes/vacuum/time_budget.hpp"

#include "support/catch.hpp"

namespace pgpvac::vacuum {
namespace {

// With 100 seconds for the table, in which 100,000 pages could be read.
TimeBudget budget_for(TableSize size) {
  return {size, {}, 100};
}

workers::Effort reading(double pages) {
  return {.reads = pages, .seconds = pages / 1000};
}

constexpr TableSize kLongScan{
    .pages = 500'000, .wanted_pages = 500'000, .index_pages = 5000, .indexes = 1};

}  // namespace

TEST_CASE("a scan is ended while there is time to sweep and to reap what it has found") {
  TimeBudget budget = budget_for(kLongScan);
  double left = 100;
  Backlog backlog;
  Verdict verdict = Verdict::go_on;
  while (verdict == Verdict::go_on) {
    const double pause = budget.pause_of(Phase::scan, backlog, false, left);
    REQUIRE(pause < left);
    const double pages = (left - pause) * 1000;
    budget.add(Phase::scan, reading(pages));
    backlog = {backlog.pages + pages, backlog.tids + pages};
    left = pause;
    verdict = budget.after_paused_scan(backlog, false, left);
  }
  CHECK(verdict == Verdict::end_round);
  // A page that is written takes four times as long as one that is only read.
  const double owed = (5000 + backlog.pages) * 4 / 1000;
  CHECK(owed <= left);
  CHECK(owed > left * 0.9);
}

TEST_CASE("a scan that takes little of the time goes on to its end") {
  TimeBudget budget =
      budget_for({.pages = 30'000, .wanted_pages = 30'000, .index_pages = 5000, .indexes = 1});
  budget.add(Phase::scan, reading(20'000));
  CHECK(budget.after_paused_scan({20'000, 20'000}, false, 80) == Verdict::go_on);
}

TEST_CASE("a further round is begun only if there is time for a pass like the last") {
  TimeBudget budget = budget_for(kLongScan);
  budget.add(Phase::scan, reading(10'000));
  budget.begin_pass();
  budget.add(Phase::sweep_indexes, {.reads = 5000, .seconds = 30});
  CHECK(budget.after_paused_scan({1000, 1000}, false, 45) == Verdict::end_round);
  CHECK(budget.after_paused_scan({1000, 1000}, false, 35) == Verdict::keep_dead);
}

TEST_CASE("a few dead items do not cost a pass that a whole scan would have bypassed") {
  TableSize size = kLongScan;
  size.may_bypass_indexes = true;
  TimeBudget budget = budget_for(size);
  budget.add(Phase::scan, reading(80'000));
  CHECK(budget.after_paused_scan({100, 5000}, false, 20) == Verdict::go_on);
  CHECK(budget.after_paused_scan({100, 5000}, false, 5) == Verdict::keep_dead);
}

TEST_CASE("a sweep is given up if even reading the rest takes too long") {
  TimeBudget budget = budget_for({.index_pages = 50'000, .indexes = 1});
  SECTION("its writes do not count, as they are kept") {
    budget.add(Phase::sweep_indexes,
               {.reads = 1000, .writes = 1000, .seconds = 20, .seconds_writing = 19});
    CHECK(budget.after_paused_sweep(70) == Verdict::go_on);
    CHECK(budget.pass_seconds({}) == 1000);
  }
  SECTION("its reads do") {
    budget.add(Phase::sweep_indexes, {.reads = 1000, .seconds = 2});
    CHECK(budget.after_paused_sweep(70) == Verdict::keep_dead);
  }
  SECTION("the heap's reserve is never touched") {
    budget.add(Phase::sweep_indexes, reading(49'000));
    CHECK(budget.pause_of(Phase::sweep_indexes, {}, false, 12) == 10);
    CHECK(budget.after_paused_sweep(10) == Verdict::keep_dead);
  }
}

TEST_CASE("a scan leaps only if it has written nothing and its end is far out of reach") {
  TimeBudget budget = budget_for(kLongScan);
  budget.add(Phase::scan, reading(10'000));
  CHECK(budget.should_leap(90));
  CHECK_FALSE(budget.should_leap(300));
  budget.add(Phase::scan, {.reads = 1000, .writes = 1, .seconds = 1});
  CHECK_FALSE(budget.should_leap(89));
  CHECK_FALSE(budget_for({}).should_leap(-1));
}

TEST_CASE("a scan that only reads, and cannot get to the end, gives way at half time") {
  TableSize size = kLongScan;
  size.is_last = GENERATE(false, true);
  const bool writes = GENERATE(false, true);
  TimeBudget budget = budget_for(size);
  budget.add(Phase::scan, {.reads = 55'000, .writes = writes ? 1.0 : 0.0, .seconds = 55});
  CHECK(budget.after_paused_scan({}, true, 55) == Verdict::go_on);
  CHECK(budget.after_paused_scan({}, true, 45) ==
        (size.is_last || writes ? Verdict::go_on : Verdict::give_way));
  budget.add_postponed(1000);
  CHECK(budget.after_paused_scan({}, true, 45) == Verdict::go_on);
}

}  // namespace pgpvac::vacuum
