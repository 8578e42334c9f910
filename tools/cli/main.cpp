#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/command_line.hpp"
#include "cli/log_file.hpp"
#include "cli/process.hpp"
#include "pgpvac/pgpvac.hpp"
#include "report/json.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"
#include "run/ledger.hpp"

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
  log::record(report::render_failure(failure, Terminal{}));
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

// Shows progress on standard error where that is wanted, and writes it to the log file.
class ProgressOutput {
 public:
  explicit ProgressOutput(const Invocation& invocation)
      : is_shown_(invocation.progress || (!invocation.quiet && isatty(STDERR_FILENO) != 0)) {
    if (is_shown_) log::before_each_line(wipe_display);
  }

  void update(const Progress& progress) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    log::record(logged_.update(progress, elapsed.count(), Terminal{}));
    if (!is_shown_) return;
    // The terminal is asked anew each time, since it may have been resized.
    const std::string text = shown_.update(progress, elapsed.count(), Terminal::of(STDERR_FILENO));
    if (!text.empty() && !in_background()) drawn_ = print(stderr, text);
  }

  void finish() const {
    if (drawn_) wipe_display();
  }

 private:
  static void wipe_display() {
    if (Terminal::of(STDERR_FILENO).redraws && !in_background())
      print(stderr, report::kWipeDisplay);
  }

  bool is_shown_;
  bool drawn_ = false;
  report::ProgressDisplay shown_;
  report::ProgressDisplay logged_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// --quiet is about the terminal, so the log file has the messages and the summary all the same.
log::Level level_of_log_file(const Invocation& invocation) {
  return invocation.verbose ? log::Level::verbose : log::Level::normal;
}

void find_cluster(const datadir::DebianCluster& cluster, Options& options) {
  const char* root = std::getenv("PG_CLUSTER_CONF_ROOT");
  const datadir::ClusterPaths paths =
      datadir::paths_of(cluster, root != nullptr && *root != '\0' ? root : "/etc/postgresql");
  options.data_directory = paths.data_directory;
  if (options.config_file.empty()) options.config_file = paths.config_file;
}

// Finds the cluster and opens the log file, and returns the first refusal. The log is opened even
// if there is no such cluster, so that it tells why the run did nothing.
std::optional<Failure> prepare(Invocation& invocation) {
  std::optional<Failure> refusal;
  try {
    if (invocation.cluster) find_cluster(*invocation.cluster, invocation.options);
  } catch (const Error& error) {
    refusal = error.failure();
  }
  try {
    if (invocation.log_file.empty()) return refusal;
    log::copy_to(open_log_file(invocation.log_file, invocation.options),
                 level_of_log_file(invocation));
    log::record(fmt::format("version {} started: {}", PGPVAC_VERSION, invocation.command));
  } catch (const Error& error) {
    return refusal.value_or(error.failure());
  }
  return refusal;
}

Report run_with_progress(Invocation& invocation) {
  if (std::optional<Failure> refusal = prepare(invocation)) {
    return build_report(invocation.options, {.data_directory = invocation.options.data_directory,
                                             .failure = std::move(refusal)});
  }
  ProgressOutput output(invocation);
  Report result =
      run(invocation.options, [&](const Progress& progress) { output.update(progress); });
  output.finish();
  return result;
}

int run_and_report(Invocation& invocation) {
  const log::Level level = invocation.quiet ? log::Level::quiet : level_of_log_file(invocation);
  log::set_level(level);
  handle_signals();
  const Report result = run_with_progress(invocation);
  if (!invocation.log_file.empty())
    log::record(report::render_summary(result, Terminal{}, level_of_log_file(invocation)));
  Output output;
  if (invocation.json) {
    report::write_json(result, [&](std::string_view text) { output.write(text); });
  } else {
    output.write(report::render_summary(result, Terminal::of(STDOUT_FILENO), level));
  }
  const bool printed = output.finish();
  if (result.failure) print_failure(*result.failure);
  const int code =
      printed || result.outcome != Outcome::done ? exit_code_of(result.outcome) : kFailed;
  log::record(fmt::format("exit code {}", code));
  if (const int number = log::copying_error(); number != 0) {
    log::warn(fmt::format("{}; so it lacks some lines, but the run was not affected",
                          system_error("write the log file", invocation.log_file, number).what()));
  }
  return code;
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
