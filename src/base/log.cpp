#include "base/log.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"

namespace pgpvac::log {
namespace {

// spdlog's own file sinks open a path, and write through a stdio buffer, which would split a long
// line and be inherited by the workers. This one hands each line to the kernel in one piece.
class AppendingSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit AppendingSink(File file) : file_(std::move(file)) {}

  int first_error() const { return first_error_; }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    const int error = write_to_stream(file_.descriptor(), {line.data(), line.size()});
    if (first_error_ == 0) first_error_ = error;
  }
  void flush_() override {}

  File file_;
  int first_error_ = 0;
};

struct State {
  spdlog::logger terminal{"pgpvac-offline", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  spdlog::logger file{"pgpvac-offline"};  // it has a sink once copy_to() was called
  std::shared_ptr<AppendingSink> sink;
  std::function<void()> hook;

  State() {
    terminal.set_pattern("%n: %l: %v");
    file.set_level(spdlog::level::off);
  }
};

State& state() {
  static State instance;
  return instance;
}

spdlog::level::level_enum least_severity(Level level) {
  return level == Level::quiet    ? spdlog::level::warn
         : level == Level::normal ? spdlog::level::info
                                  : spdlog::level::debug;
}

void write(spdlog::level::level_enum severity, std::string_view message) {
  State& to = state();
  if (to.file.should_log(severity))
    to.file.log(severity, "{}: {}", spdlog::level::to_string_view(severity), printable(message));
  if (!to.terminal.should_log(severity)) return;
  if (to.hook) to.hook();
  to.terminal.log(severity, "{}", printable(message));
}

}  // namespace

void set_level(Level level) {
  state().terminal.set_level(least_severity(level));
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

void copy_to(File file, Level level) {
  State& to = state();
  to.sink = std::make_shared<AppendingSink>(std::move(file));
  to.file.sinks() = {to.sink};
  to.file.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z [%P] %v");
  to.file.set_level(least_severity(level));
}

void record(std::string_view text) {
  while (state().sink && !text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.empty()) state().file.critical("{}", printable(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

int copying_error() {
  return state().sink ? state().sink->first_error() : 0;
}

}  // namespace pgpvac::log
