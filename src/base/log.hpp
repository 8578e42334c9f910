// Messages for standard error, and for a log file if there is one. The report never depends on
// them.
#pragma once

#include <functional>
#include <string_view>

namespace pgpvac {
class File;
}

namespace pgpvac::log {

enum class Level { quiet, normal, verbose };

// For standard error.
void set_level(Level level);
// Runs before each line is printed there, so that a live display can clear itself.
void before_each_line(std::function<void()> hook);

void warn(std::string_view message);
void info(std::string_view message);
void debug(std::string_view message);

// From here on, messages of `level` are also appended to `file`, each with the time and the PID.
// The file must be open with O_APPEND, which keeps the lines of several processes whole.
void copy_to(File file, Level level);
// Writes each line of `text` to that file alone, if there is one.
void record(std::string_view text);
// A line that cannot be written is dropped, so that a full disk does not end a run. This is the
// errno of the first one that this process dropped, or zero.
int copying_error();

}  // namespace pgpvac::log
