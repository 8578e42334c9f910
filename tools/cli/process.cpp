#include "cli/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "pgpvac/pgpvac.hpp"

namespace pgpvac::cli {
namespace {

using SignalAction = struct sigaction;

void on_signal(int number, void (*handler)(int)) {
  SignalAction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
  SignalAction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

void occupy_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number, which is this one.
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) {
      throw system_error("open", "/dev/null", errno);
    }
  }
}

void handle_signals() {
  const auto stop = [](int) { request_stop(); };
  for (const int number : {SIGINT, SIGTERM, SIGQUIT}) on_signal(number, stop);
  // Under nohup, a run is meant to outlive its terminal.
  if (!is_ignored(SIGHUP)) on_signal(SIGHUP, stop);
  on_signal(SIGUSR2, [](int) { request_failsafe(); });
  // With these ignored, the write fails instead of killing the process. That is harmless for a
  // message, and an Error for a file.
  for (const int number : {SIGPIPE, SIGXFSZ}) on_signal(number, SIG_IGN);
  // pg_ctl logrotate sends it to whoever holds postmaster.pid.
  on_signal(SIGUSR1, SIG_IGN);
  // An ignored SIGCHLD is inherited, and would hide how the workers ended.
  on_signal(SIGCHLD, SIG_DFL);
}

}  // namespace pgpvac::cli
