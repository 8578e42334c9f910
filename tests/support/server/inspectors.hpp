// The SQL functions with which tests look into pages and maps.
#pragma once

#include "support/server/session.hpp"

namespace pgpvac::test {

// Whether the server under test came with that extension. conda-forge's 9.6 has none.
bool has_extension(const std::string& name);

// Creates pageinspect, amcheck, pg_visibility and pg_freespacemap where they are missing.
//
// A server without them gets the functions that only read, written in SQL. They read the files, so
// call this again after a change, which then has the server write its buffers out.
void install_inspectors(const Session& session);

}  // namespace pgpvac::test
