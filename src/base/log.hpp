// Messages for standard error. The report never depends on them.
#pragma once

#include <functional>
#include <string_view>

namespace pgpvac::log {

enum class Level { quiet, normal, verbose };

void set_level(Level level);
// Runs before each line is printed, so that a live display can clear itself.
void before_each_line(std::function<void()> hook);

void warn(std::string_view message);
void info(std::string_view message);
void debug(std::string_view message);

}  // namespace pgpvac::log
