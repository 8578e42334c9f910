// Running another program, without a shell.
#pragma once

#include <string>
#include <vector>

namespace pgpvac {

struct ProgramResult {
  bool succeeded = false;
  std::string output;  // the last 16 kB of both streams
};

// `command` starts with the program's path. Its input is empty.
ProgramResult run_program(const std::vector<std::string>& command);

}  // namespace pgpvac
