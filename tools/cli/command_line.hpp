// From the program's arguments to what it should do.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "datadir/debian_cluster.hpp"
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
  std::optional<datadir::DebianCluster> cluster;  // in place of options.data_directory
  std::string cluster_folder;                     // with its configuration, once it has been found
  std::string log_file;
  std::string report_file;
  std::string command;  // as it could be typed again, for the log
};

// `arguments` begin with the program's name. `pgdata` is the environment's variable, or null.
// Wrong usage is an Error.
Invocation parse_command_line(std::span<const char* const> arguments, const char* pgdata);

}  // namespace pgpvac::cli
