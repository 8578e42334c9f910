#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.hpp"

namespace pgpvac::log {
namespace {

struct State {
  spdlog::logger logger{"pgpvac-offline", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::function<void()> hook;

  State() { logger.set_pattern("%n: %l: %v"); }
};

State& state() {
  static State instance;
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  if (!state().logger.should_log(level)) return;
  if (state().hook) state().hook();
  const std::string line = printable(message);
  state().logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void set_level(Level level) {
  state().logger.set_level(level == Level::quiet    ? spdlog::level::warn
                           : level == Level::normal ? spdlog::level::info
                                                    : spdlog::level::debug);
}

void before_each_line(std::function<void()> hook) {
  state().hook = std::move(hook);
}

void warn(std::string_view message) {
  write(spdlog::level::warn, message);
}

void info(std::string_view message) {
  write(spdlog::level::info, message);
}

void debug(std::string_view message) {
  write(spdlog::level::debug, message);
}

}  // namespace pgpvac::log
