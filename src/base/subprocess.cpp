#include "base/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.hpp"

namespace pgpvac {
namespace {

std::string read_to_end(int descriptor, pid_t writer, const std::function<bool()>& should_kill) {
  constexpr int kPollMilliseconds = 20;
  constexpr std::size_t kKeptBytes = 16384;
  std::string text;
  std::array<char, 4096> buffer{};
  while (!should_kill || !should_kill()) {
    pollfd output{.fd = descriptor, .events = POLLIN, .revents = 0};
    if (::poll(&output, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
    if (count > 0) text.append(buffer.data(), count);
    if (text.size() > kKeptBytes) text.erase(0, text.size() - kKeptBytes);
  }
  ::kill(writer, SIGKILL);
  return text;
}

}  // namespace

ProgramResult run_program(const std::vector<std::string>& command, std::optional<int> inherited,
                          const std::function<bool()>& should_kill) {
  std::vector<std::string> words = command;
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw system_error("run", command.front(), errno);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDERR_FILENO);
  // Duplicating a descriptor onto itself clears its close-on-exec flag.
  if (inherited) ::posix_spawn_file_actions_adddup2(&actions, *inherited, *inherited);
  // The caller's own directory may be closed to the user that it has become.
  ::posix_spawn_file_actions_addchdir_np(&actions, "/");
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, argv.front(), &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  ProgramResult result{.output = error == 0 ? read_to_end(pipe[0], pid, should_kill) : ""};
  ::close(pipe[0]);
  if (error != 0) throw system_error("run", command.front(), error);

  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  result.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  if (WIFSIGNALED(status)) result.fatal_signal = WTERMSIG(status);
  return result;
}

}  // namespace pgpvac
