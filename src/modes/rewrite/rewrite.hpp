// --full: taking the tables of a schedule through their steps. docs/rewrite.md has the design.
//
//   create   The leader makes empty files under new numbers.                  replacement.hpp
//   map      The workers find the rows that stay, and their new places.       heap_map.hpp
//   write    The workers fill them, and verify the old indexes on the way.    rebuild.hpp
//   swap     One transaction puts them in place and drops the old ones.       replacement.hpp
//
// Until the swap, the old files are untouched and nothing refers to the new ones. --low-space is
// the exception; see low_space.hpp.
#pragma once

#include <functional>

#include "commit/session.hpp"
#include "modes/rewrite/result.hpp"
#include "modes/rewrite/schedule.hpp"

namespace pgpvac::rewrite {

// It calls `begin`, which must begin the session, before its first write, and not at all if there
// is none. `spare_bytes` is the free space beyond the schedule's footprint. The catalogs in
// `means.cluster` are out of date afterwards, except for the file numbers.
void rewrite(Means& means, Schedule& schedule, commit::Session& session,
             const std::function<void()>& begin, std::uint64_t spare_bytes);

// After that, or in a dry run instead of it.
Result result_of(const Means& means, Schedule& schedule);

// Whether the rewritten tables were all that kept some database's datfrozenxid or datminmxid back.
bool frees_horizons(const Means& means, const Schedule& schedule);

}  // namespace pgpvac::rewrite
