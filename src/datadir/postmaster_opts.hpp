// postmaster.opts: the command line with which the server last started. In a copy of a data
// directory it still describes the original, and its relative paths have an unknown base.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace pgpvac::datadir {

struct PostmasterOpts {
  std::string binary;
  // From -D, which is the data directory unless a data_directory setting names another. Empty if
  // the server took it from $PGDATA.
  std::string directory;
  // From `-c name=value` and `--name=value`, such as config_file. Names are in lower case.
  std::map<std::string, std::string, std::less<>> settings;

  // All is empty if there is no such file.
  static PostmasterOpts load(const std::string& data_directory);
  // The server never reads this file, so a damaged one is no error: it yields what it can.
  static PostmasterOpts parse(std::string_view text);

  // Empty if it is not set.
  std::string setting(std::string_view name) const;
  // As far as the command line tells; may be empty or relative.
  std::string data_directory() const;
};

}  // namespace pgpvac::datadir
