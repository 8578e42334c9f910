#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "base/text.hpp"
#include "run/estimate.hpp"
#include "run/modes.hpp"

namespace pgpvac {
namespace {

// The others are about bytes, and those of an unsettled cluster prove nothing.
bool lasts_beyond_a_stop(ProblemCode code) {
  return code == ProblemCode::table_locked || code == ProblemCode::index_method_unsupported ||
         code == ProblemCode::rewrite_skipped;
}

void drop_passing_problems(RunContext& context) {
  std::set<std::string> missed;
  for (const workers::Finding& found : std::exchange(context.problems, {}).findings()) {
    if (lasts_beyond_a_stop(found.code)) {
      context.problems.add(found.database, found.relation,
                           {found.code, found.message, found.offset, found.block}, false,
                           found.count, found.advice);
    } else if (!found.database.empty()) {
      missed.insert(found.relation.empty() ? "database " + found.database
                                           : found.database + "." + found.relation);
    }
  }
  if (missed.empty()) return;
  context.note(fmt::format(
      "The figures lack {}{}, whose files or catalog rows have changed since the last checkpoint.",
      *missed.begin(), missed.size() > 1 ? fmt::format(" and {} more", missed.size() - 1) : ""));
}

void note_what_is_unseen(const RunContext& context) {
  const EstimateState& state = context.estimate;
  if (state.is_in_use) {
    context.note(
        "The data directory is in use, and changes since the server's last checkpoint may not be "
        "in its files yet. Run CHECKPOINT first for better figures.");
  } else if (!state.clean_control) {
    context.note(
        fmt::format("Changes that are only in the WAL are not counted.{}",
                    context.options.promote || (context.options.recover && !state.is_standby) ? ""
                    : state.is_standby ? " A real run on this standby needs --promote."
                                       : " A real run on this directory needs --recover."));
  }
}

void note_time_limit(const RunContext& context) {
  const std::optional<std::chrono::duration<double>> limit = context.options.time_limit;
  if (!limit || context.ledger.forecast.seconds <= limit->count()) return;
  context.note(
      "The run would take longer than --time-limit allows, and stop early. The figures are for all "
      "of its work.");
}

void add_sample_sizes(RunContext& context) {
  if (!context.ledger.rewrite) return;
  for (TableReport& table : context.ledger.rewrite->tables) {
    const auto found = context.estimate.measured.find({table.database, table.oid});
    if (found != context.estimate.measured.end()) table.pages_sampled = found->second.pages_sampled;
  }
}

// Returns false if the attempt has failed in a way that the next need not. A file can vanish, or
// pg_control be half written, between any two steps.
bool attempt_estimate(RunContext& context, bool is_last) {
  const auto may_try_again = [&] {
    if (!context.estimate.clean_control) context.problems = {};
    return !is_last && (context.estimate.is_in_use || was_disturbed(context));
  };
  try {
    context.options.full ? run_full(context) : run_vacuum(context);
    if (!is_last && was_disturbed(context)) return false;
  } catch (const Error&) {
    if (may_try_again()) return false;
    throw;
  } catch (const Damage& damage) {
    if (may_try_again()) return false;
    if (!context.estimate.is_in_use) throw;
    throw Error(fmt::format("the catalogs have changed while they were read: {}", damage.what()),
                context.root, "Run CHECKPOINT on the server, and try again.");
  }
  return true;
}

}  // namespace

void run_estimate(RunContext& context) {
  constexpr int kMostAttempts = 5;
  constexpr std::chrono::milliseconds kPause{50};
  const Ledger before = context.ledger;
  const bool had_refused = context.has_refused;
  for (int attempts = 1; !attempt_estimate(context, attempts == kMostAttempts); ++attempts) {
    context.ledger = before;
    context.has_refused = had_refused;
    context.problems = {};
    context.estimate = {};
    std::this_thread::sleep_for(kPause);
  }
  add_sample_sizes(context);
  note_what_is_unseen(context);
  if (!context.estimate.clean_control) drop_passing_problems(context);
  note_time_limit(context);
}

}  // namespace pgpvac
