// Opening the files of --log-file and --report-file, which must be no other file that matters.
//
// Both functions create the file if need be. It is an Error if the file belongs to a cluster, has
// another purpose in this run, or holds something other than text. Call them before the run, in
// which root becomes the data directory's owner. A file that root creates is given to that owner,
// whose own runs can then write to it too.
#pragma once

#include "base/file.hpp"
#include "cli/command_line.hpp"

namespace pgpvac::cli {

// For appending.
File open_log_file(const Invocation& invocation);
// What it held is dropped, so that nobody takes an earlier run's report for this one's.
File open_report_file(const Invocation& invocation);

}  // namespace pgpvac::cli
