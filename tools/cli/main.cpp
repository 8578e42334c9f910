#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/command_line.hpp"
#include "cli/process.hpp"
#include "pgpvac/pgpvac.hpp"
#include "report/json.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"

namespace pgpvac::cli {
namespace {

using report::Terminal;

constexpr int kDone = 0;
constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr int kPartial = 3;
constexpr int kStopped = 4;

int exit_code_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::done:
      return kDone;
    case Outcome::partial:
      return kPartial;
    case Outcome::stopped:
      return kStopped;
    default:
      return kFailed;
  }
}

bool print(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

void print_failure(const Failure& failure) {
  print(stderr, report::render_failure(failure, Terminal::of(STDERR_FILENO)));
}

// Standard output. After one write has failed, nothing more is written.
class Output {
 public:
  void write(std::string_view text) {
    if (error_number_ == 0 && !print(stdout, text)) error_number_ = errno;
  }

  // Reports a failed write, and returns whether all went well. EPIPE is not a failure: it only
  // means that a reader such as head has seen enough.
  bool finish() const {
    if (error_number_ == 0 || error_number_ == EPIPE) return true;
    Failure failure = system_error("write the output", "standard output", error_number_).failure();
    failure.next_step = "Only the output is lost. Send it somewhere else next time.";
    print_failure(failure);
    return false;
  }

 private:
  int error_number_ = 0;
};

// A background job must not draw over the shell's prompt.
bool in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

Report run_with_progress(const Invocation& invocation) {
  const bool live = Terminal::of(STDERR_FILENO).redraws;
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (!invocation.progress && (invocation.quiet || !on_terminal)) return run(invocation.options);

  const auto wipe = [live] {
    if (live && !in_background()) print(stderr, report::kWipeDisplay);
  };
  log::before_each_line(wipe);
  report::ProgressDisplay display;
  bool drawn = false;
  const auto start = std::chrono::steady_clock::now();
  Report result = run(invocation.options, [&](const Progress& progress) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    // The terminal is asked anew each time, since it may have been resized.
    const std::string text = display.update(progress, elapsed.count(), Terminal::of(STDERR_FILENO));
    if (!text.empty() && !in_background()) drawn = print(stderr, text);
  });
  if (drawn) wipe();
  return result;
}

int run_and_report(const Invocation& invocation) {
  const log::Level level = invocation.verbose ? log::Level::verbose
                           : invocation.quiet ? log::Level::quiet
                                              : log::Level::normal;
  log::set_level(level);
  handle_signals();
  const Report result = run_with_progress(invocation);
  Output output;
  if (invocation.json) {
    report::write_json(result, [&](std::string_view text) { output.write(text); });
  } else {
    output.write(report::render_summary(result, Terminal::of(STDOUT_FILENO), level));
  }
  const bool printed = output.finish();
  if (result.failure) print_failure(*result.failure);
  return printed || result.outcome != Outcome::done ? exit_code_of(result.outcome) : kFailed;
}

int execute(std::span<const char* const> arguments) {
  occupy_standard_descriptors();
  Invocation invocation;
  try {
    invocation = parse_command_line(arguments, std::getenv("PGDATA"));
  } catch (const Error& error) {
    print_failure(error.failure());
    return kWrongUsage;
  }
  if (invocation.answer.empty()) return run_and_report(invocation);
  Output output;
  output.write(invocation.answer);
  return output.finish() ? kDone : kFailed;
}

}  // namespace
}  // namespace pgpvac::cli

int main(int argc, char** argv) {
  try {
    return pgpvac::cli::execute({argv, argv + argc});
  } catch (const std::exception& error) {
    pgpvac::cli::print_failure(pgpvac::describe(error));
    return pgpvac::cli::kFailed;
  }
}
