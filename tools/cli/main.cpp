#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/stream.hpp"
#include "cli/command_line.hpp"
#include "cli/output_files.hpp"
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

// Standard output, or the file of --report-file. After one write has failed, nothing more is
// written.
class Output {
 public:
  Output() = default;
  explicit Output(const File& file) : descriptor_(file.descriptor()), name_(file.path()) {}

  void write(std::string_view text) {
    if (error_number_ == 0) error_number_ = write_to_stream(descriptor_, text);
  }
  void write_json(const Report& result) {
    report::write_json(result, [this](std::string_view text) { write(text); });
  }

  // Reports a failed write, and returns whether all went well. EPIPE is not a failure: it only
  // means that a reader such as head has seen enough.
  bool finish() const {
    if (error_number_ == 0 || error_number_ == EPIPE) return true;
    Failure failure = system_error("write the output", name_, error_number_).failure();
    failure.next_step = "Only the output is lost. Send it somewhere else next time.";
    print_failure(failure);
    return false;
  }

 private:
  int descriptor_ = STDOUT_FILENO;
  std::string name_ = "standard output";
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

void find_cluster(const datadir::DebianCluster& cluster, Invocation& invocation) {
  Options& options = invocation.options;
  const char* root = std::getenv("PG_CLUSTER_CONF_ROOT");
  const datadir::ClusterPaths paths =
      datadir::paths_of(cluster, root != nullptr && *root != '\0' ? root : "/etc/postgresql");
  options.data_directory = paths.data_directory;
  invocation.cluster_folder = parent_path(paths.config_file);
  if (options.config_file.empty()) options.config_file = paths.config_file;
}

struct Preparation {
  std::optional<Failure> refusal;  // the first
  std::optional<File> report_file;
};

// Finds the cluster and opens the files. Each step is taken even after a refusal, so that the log
// and the report can tell why the run did nothing.
Preparation prepare(Invocation& invocation) {
  Preparation prepared;
  const auto take_step = [&](bool is_wanted, const std::function<void()>& step) {
    try {
      if (is_wanted) step();
    } catch (const Error& error) {
      if (!prepared.refusal) prepared.refusal = error.failure();
    }
  };
  take_step(invocation.cluster.has_value(), [&] { find_cluster(*invocation.cluster, invocation); });
  take_step(!invocation.log_file.empty(), [&] {
    log::copy_to(open_log_file(invocation), level_of_log_file(invocation));
    log::record(fmt::format("version {} started: {}", PGPVAC_VERSION, invocation.command));
  });
  take_step(!invocation.report_file.empty(),
            [&] { prepared.report_file = open_report_file(invocation); });
  return prepared;
}

Report run_with_progress(const Invocation& invocation) {
  ProgressOutput output(invocation);
  Report result =
      run(invocation.options, [&](const Progress& progress) { output.update(progress); });
  output.finish();
  return result;
}

// Returns whether it has reached every place that it should.
bool deliver(const Report& result, const Invocation& invocation, log::Level level,
             const std::optional<File>& report_file) {
  if (!invocation.log_file.empty())
    log::record(report::render_summary(result, Terminal{}, level_of_log_file(invocation)));
  bool is_filed = true;
  if (report_file) {
    Output file(*report_file);
    file.write_json(result);
    is_filed = file.finish();
  }
  Output output;
  if (invocation.json) {
    output.write_json(result);
  } else {
    output.write(report::render_summary(result, Terminal::of(STDOUT_FILENO), level));
  }
  return output.finish() && is_filed;
}

int run_and_report(Invocation& invocation) {
  const log::Level level = invocation.quiet ? log::Level::quiet : level_of_log_file(invocation);
  log::set_level(level);
  handle_signals();
  const auto [refusal, report_file] = prepare(invocation);
  const Options& options = invocation.options;
  const Report result =
      refusal
          ? build_report(options, {.data_directory = options.data_directory, .failure = refusal})
          : run_with_progress(invocation);
  const bool delivered = deliver(result, invocation, level, report_file);
  if (result.failure) print_failure(*result.failure);
  const int code =
      delivered || result.outcome != Outcome::done ? exit_code_of(result.outcome) : kFailed;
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
