// Running another program, without a shell. Every program that this tool starts is started here.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace pgpvac {

struct ProgramResult {
  bool succeeded = false;
  int fatal_signal = 0;
  std::string output;  // the last 16 kB of both streams
};

// `command` starts with the program's path. Its input is empty. It gets the `inherited` descriptor,
// and so holds that file's locks even if this process is killed. `should_kill` is asked many times
// a second, and the program is killed if it says yes.
ProgramResult run_program(const std::vector<std::string>& command,
                          std::optional<int> inherited = std::nullopt,
                          const std::function<bool()>& should_kill = {});

}  // namespace pgpvac
