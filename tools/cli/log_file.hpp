// Opening the file of --log-file, which must be no other file that matters.
#pragma once

#include <string>

#include "base/file.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac::cli {

// Opens the file for appending, and creates it if need be. It is an Error if the file belongs to a
// cluster or to the run that `options` describe, or holds something other than text.
// Call this before the run, in which root becomes the data directory's owner. A file that root
// creates is given to that owner, whose own runs can then append to it.
File open_log_file(const std::string& path, const Options& options);

}  // namespace pgpvac::cli
