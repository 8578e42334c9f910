#include "modes/vacuum/phase.hpp"

#include <vector>

#include "support/catch.hpp"

namespace pgpvac::vacuum {
namespace {

using enum Phase;
using Phases = std::vector<Phase>;

constexpr PhaseOutcome kDead{.has_dead = true, .chose_index = true};

// The phases that a table enters after its scan, when each ends with the next of `outcomes`.
Phases phases_after(const std::vector<PhaseOutcome>& outcomes, TableState& state) {
  Phases phases;
  for (const PhaseOutcome& outcome : outcomes) {
    REQUIRE_FALSE(state.is_over());
    state = next_state(state, outcome);
    phases.push_back(state.phase);
  }
  return phases;
}

std::vector<PhaseOutcome> all_outcomes() {
  std::vector<PhaseOutcome> outcomes;
  for (const PassEnd end : {PassEnd::completed, PassEnd::tree_full, PassEnd::interrupted}) {
    for (unsigned bits = 0; bits < 256; ++bits) {
      const auto bit = [bits](unsigned n) { return (bits >> n & 1) != 0; };
      outcomes.push_back({end, bit(0), bit(1), bit(2), bit(3), bit(4), bit(5), bit(6), bit(7)});
    }
  }
  return outcomes;
}

}  // namespace

TEST_CASE("a table with dead items goes through every phase") {
  TableState state{.phase = eager_scan};
  PhaseOutcome dead = kDead;
  dead.many_empty_leaves = true;
  CHECK(phases_after(std::vector(8, dead), state) == Phases{scan, choose_indexes, sweep_indexes,
                                                            finish_indexes, unlink_leaves,
                                                            restructure_indexes, reap, finished});
  CHECK_FALSE(state.keeps_dead);
}

TEST_CASE("a full tree is emptied, and then the scan goes on") {
  TableState state;
  CHECK(phases_after(
            {{.end = PassEnd::tree_full, .has_dead = true}, kDead, kDead, kDead, kDead, kDead},
            state) ==
        Phases{choose_indexes, sweep_indexes, finish_indexes, restructure_indexes, reap, scan});
  CHECK(phases_after({{}, {}}, state) == Phases{choose_indexes, finished});
  CHECK_FALSE(state.keeps_dead);
}

TEST_CASE("few dead items spare the indexes only after a whole scan") {
  const PassEnd end = GENERATE(PassEnd::completed, PassEnd::tree_full);
  const TableState state = next_state({}, {.end = end, .has_dead = true, .few_dead = true});
  CHECK(state.phase == (end == PassEnd::completed ? reap : choose_indexes));
  CHECK(state.keeps_dead == (end == PassEnd::completed));
}

TEST_CASE("in the failsafe the heap is finished without a look at the indexes") {
  TableState state;
  CHECK(phases_after({{.has_dead = true, .failsafe = true}, kDead}, state) ==
        Phases{reap, finished});
  CHECK(state.keeps_dead);
}

TEST_CASE("damage in one index lets the others be finished, but no pointer be freed") {
  TableState state;
  CHECK(phases_after({kDead, kDead, {.has_dead = true, .met_damage = true}, kDead, kDead}, state) ==
        Phases{choose_indexes, sweep_indexes, finish_indexes, restructure_indexes, reap});
  CHECK(state.keeps_dead);
}

TEST_CASE("a request to stop leaves a table finished only if nothing is left to do") {
  CHECK(next_state({}, {.stopping = true}).phase == finished);
  CHECK(next_state({}, {.has_dead = true, .stopping = true}).phase == stopped);
  CHECK(next_state({}, {.end = PassEnd::interrupted, .stopping = true}).phase == stopped);
  CHECK(next_state({reap, true}, {.end = PassEnd::interrupted, .stopping = true}).phase == stopped);
}

TEST_CASE("whatever the outcome, pointers are freed only after the indexes have lost them") {
  const Phase phase = GENERATE(eager_scan, scan, choose_indexes, sweep_indexes, finish_indexes,
                               unlink_leaves, restructure_indexes, reap);
  const TableState before{phase, GENERATE(false, true), GENERATE(false, true)};
  for (const PhaseOutcome& outcome : all_outcomes()) {
    const TableState after = next_state(before, outcome);
    if (before.keeps_dead || outcome.met_damage) REQUIRE(after.keeps_dead);
    if (after.phase != reap || after.keeps_dead) continue;
    REQUIRE((phase == restructure_indexes || (phase == choose_indexes && !outcome.chose_index)));
  }
  if (phase == sweep_indexes) CHECK(next_state(before, {.end = PassEnd::interrupted}).keeps_dead);
}

}  // namespace pgpvac::vacuum
