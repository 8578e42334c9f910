// Every flag of the program, in the order of --help.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/values.hpp"

namespace pgpvac::cli {

struct Flag {
  std::string short_name;  // may be empty
  std::string name;
  std::string placeholder;  // empty for a flag that takes no value
  std::string help;
  std::function<void(const Value&)> apply;  // once for each time the flag is given
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

// The flags write into `invocation`.
std::vector<FlagGroup> flag_groups(Invocation& invocation);

// Two directories that differ are wrong usage.
void set_data_directory(Options& options, const Value& value);

}  // namespace pgpvac::cli
