// Every flag of the program, in the order of --help.
#pragma once

#include <CLI/App.hpp>
#include <string>

#include "cli/command_line.hpp"

namespace pgpvac::cli {

inline constexpr const char* kOutputGroup = "Output";

// When `app` parses, the flags write into `invocation`.
void add_flags(CLI::App& app, Invocation& invocation);

// Two directories that differ are wrong usage.
void set_data_directory(Options& options, const std::string& directory);

}  // namespace pgpvac::cli
