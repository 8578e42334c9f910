#include "modes/vacuum/phase.hpp"

namespace pgpvac::vacuum {

TableState next_state(TableState state, const PhaseOutcome& outcome) {
  const bool completed = outcome.end == PassEnd::completed;
  state.keeps_dead |= outcome.met_damage || outcome.lacks_time;
  if (state.phase == Phase::scan) {
    state.scan_complete = completed;
    state.may_be_last_round = outcome.end != PassEnd::tree_full;
    state.keeps_dead |= outcome.failsafe || (outcome.has_dead && outcome.few_dead && completed);
  }
  // An index that was not swept to its end may still point at any dead TID.
  if (state.phase == Phase::sweep_indexes && !completed) state.keeps_dead = true;

  const Phase after_reap = state.scan_complete ? Phase::finished : Phase::scan;
  const Phase after_indexes = outcome.has_dead ? Phase::reap : after_reap;
  switch (state.phase) {
    case Phase::eager_scan:
      state.phase = Phase::scan;
      break;
    case Phase::scan:
      if (outcome.stopping) {
        state.phase = completed && !outcome.has_dead ? Phase::finished : Phase::stopped;
      } else {
        state.phase = state.keeps_dead ? after_indexes : Phase::choose_indexes;
      }
      break;
    case Phase::choose_indexes:
      state.phase = outcome.chose_index && !state.keeps_dead ? Phase::sweep_indexes : after_indexes;
      break;
    case Phase::sweep_indexes:
      // Damage in one index does not keep the others from being finished.
      state.phase = completed ? Phase::finish_indexes : after_indexes;
      break;
    case Phase::finish_indexes:
      state.phase = outcome.many_empty_leaves ? Phase::unlink_leaves : Phase::restructure_indexes;
      break;
    case Phase::unlink_leaves:
      state.phase = Phase::restructure_indexes;
      break;
    case Phase::restructure_indexes:
      state.phase = after_indexes;
      break;
    case Phase::reap:
      state.phase = completed ? after_reap : Phase::stopped;
      break;
    case Phase::finished:
    case Phase::stopped:
      break;
  }
  return state;
}

}  // namespace pgpvac::vacuum
