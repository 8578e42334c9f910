// From the program's arguments to what it should do.
#pragma once

#include <span>
#include <string>

#include "pgpvac/options.hpp"

namespace pgpvac::cli {

// It copies all its text, because a run sets the process title, which overwrites argv.
struct Invocation {
  Options options;
  bool json = false;
  bool progress = false;
  bool verbose = false;
  bool quiet = false;
  std::string answer;  // to --help or --version: print it, and do not run
};

// `arguments` begin with the program's name. `pgdata` is the environment's variable, or null.
// Wrong usage is an Error.
Invocation parse_command_line(std::span<const char* const> arguments, const char* pgdata);

}  // namespace pgpvac::cli
