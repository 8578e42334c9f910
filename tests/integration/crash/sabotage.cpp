#include "integration/crash/sabotage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/integration.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

using Kind = Operation::Kind;

// After a failed sync, the kernel may have dropped the pages and report success the next time.
// Only a file that is made anew may be synced again.
void require_no_second_try(const Trace& trace) {
  const auto failed = std::find_if(trace.begin(), trace.end(), std::mem_fn(&Operation::failed));
  const auto again = std::find_if(failed + 1, trace.end(), [&](const Operation& later) {
    return later.path == failed->path && (later.kind == Kind::sync || later.kind == Kind::allocate);
  });
  require(failed->kind != Kind::sync || again == trace.end() || again->kind == Kind::allocate,
          "a failed sync was tried again");
}

}  // namespace

// How many operations there are of a class depends on timing, so the fault may have to come sooner.
Trace record_failure(Stage& stage, const Options& options, Fault fault) {
  for (bool last = false; !last; fault.after /= 2) {
    last = fault.after == 0;
    stage.show({});
    Recording recording = record(options, fault);
    const bool struck = std::ranges::any_of(recording.trace, &Operation::failed);
    if (!struck && recording.failure.empty()) continue;
    // A run does without a shadow for which there is no room.
    if (fault.operation_class == "allocate shadow" && fault.error_number == ENOSPC) {
      require(recording.failure.empty(), recording.failure);
      return std::move(recording.trace);
    }
    // The vacuum is complete by then, so the failure is only a note.
    const bool is_noted = mentions(fault.operation_class, "statistics");
    require(!is_noted || recording.failure.empty(), recording.failure);
    const std::string& message = is_noted ? recording.notes : recording.failure;
    require(struck && mentions(message, std::generic_category().message(fault.error_number)) &&
                (is_noted || mentions(message, "Nothing is lost")),
            fault.operation_class + " failed, and the message is: " + message);
    require_no_second_try(recording.trace);
    return std::move(recording.trace);
  }
  throw std::runtime_error("there is no " + fault.operation_class);
}

bool is_missed(Stage& stage, const Trace& whole, const std::string& omitted,
               const std::function<void(Ordeal&)>& go_on) {
  constexpr std::uint64_t kMostTries = 300;
  Trace trace = whole;
  const std::vector<std::size_t> places = classes_of(trace).at(omitted);
  for (const std::size_t place : places) trace[place].outcome = Operation::Outcome::left_out;
  for (std::uint64_t seed = 0; seed < kMostTries; ++seed) {
    Ordeal ordeal(stage, seed);
    const std::size_t place = places[ordeal.below(places.size())];
    ordeal.cut_power(trace, std::min(place + ordeal.below(40), trace.size()));
    try {
      go_on(ordeal);
    } catch (const std::runtime_error&) {
      fmt::print("without \"{}\": a loss at try {}\n", omitted, seed + 1);
      return true;
    }
  }
  return false;
}

}  // namespace pgpvac::test
