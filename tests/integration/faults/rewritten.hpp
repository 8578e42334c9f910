// What must hold after --full, which moves rows and replaces files.
#pragma once

#include "support/integration.hpp"

namespace pgpvac::test {

// As rows(), but without the rows' addresses.
std::string contents(Cluster& cluster);

// The cluster is shut down and sound, has those contents, and holds no file of the tool's and none
// that pg_class does not name.
void whole_and_tidy(Cluster& cluster, const std::string& contents_before);

}  // namespace pgpvac::test
