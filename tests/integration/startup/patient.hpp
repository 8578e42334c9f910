// Asking the server and the tool about a cluster that may not start.
#pragma once

#include <set>

#include "support/integration.hpp"

namespace pgpvac::test {

// Stopped, with WAL segments of 1 MB. Its table t has TOAST values, a multixact, and rows that have
// no hints yet.
Cluster small_cluster();
std::string rows_of_t(Cluster& cluster);

// What a server says, on a copy, if it fails to start, to connect or to checkpoint. Else nothing.
std::string servers_complaint(const Cluster& cluster);

// Fails the test, and shows the text, unless it is empty.
void is_nothing(const std::string& text);

using Codes = std::set<std::string>;
Codes codes_in(const Json& report);
// The codes of a check, which must exit with 3 and change nothing.
Codes diagnosis_of(const Cluster& cluster);

// All files and folders, with a hash of each file.
Fingerprint tree_of(const Cluster& cluster);
// Repairs, undoes that to the last byte, and repairs again. Returns the report of the first.
Json repair_and_undo(const Cluster& cluster, const Words& flags = {}, int expected_exit = 0);
// A plain repair exits with 3 and changes nothing.
void needs_consent(const Cluster& cluster);
// The check is clean, and the server has those rows in t, finds all sound, and takes new work.
void is_cured(Cluster& cluster, const std::string& rows_before);

void zero_file(const std::string& path);
void remove_wal(const Cluster& cluster);

}  // namespace pgpvac::test
