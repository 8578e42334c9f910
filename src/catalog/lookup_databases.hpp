// Finding the databases that the user means by -d and --exclude-database.
#pragma once

#include <set>

#include "catalog/catalog.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac::catalog {

struct DatabaseChoice {
  std::set<Oid> selected;
  std::set<Oid> named;  // those of them that -d gives by name, and not only by a pattern
};

// A half-dropped database is never selected. An Error if a -d matches nothing or is ambiguous, or
// if the exclusions leave nothing.
DatabaseChoice choose_databases(const std::vector<Database>& databases, const Selection& selection);

// A note for each --exclude-database that matches nothing.
std::vector<std::string> notes_on_excluded_databases(const std::vector<Database>& databases,
                                                     const Selection& selection);

}  // namespace pgpvac::catalog
