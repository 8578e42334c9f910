#include "support/server/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "support/server/files.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

constexpr int kCannotStart = 127;
constexpr int kSignalBase = 128;
constexpr unsigned kPatienceMicroseconds = 300'000'000;

struct Account {
  uid_t user;
  gid_t group;
};

Account owner() {
  if (!running_as_root()) return {::geteuid(), ::getegid()};
  const passwd* entry = ::getpwnam("postgres");
  require(entry != nullptr, "under root, the tests need the postgres account; run scripts/test");
  return {entry->pw_uid, entry->pw_gid};
}

File memory_file(const std::string& content = "") {
  const int descriptor = ::memfd_create("stream", MFD_CLOEXEC);
  File file = File::open("/proc/self/fd/" + std::to_string(descriptor), O_RDWR | O_APPEND);
  ::close(descriptor);
  file.write(0, text_bytes(content));
  return file;
}

void set_environment(const Words& additions) {
  Words dropped;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("PG")) dropped.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : dropped) ::unsetenv(name.c_str());
  for (const std::string& entry : Words{"LC_ALL=C"} + additions) {
    const std::size_t equals = entry.find('=');
    ::setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(), 1);
  }
}

bool become(Account account) {
  return ::setgroups(0, nullptr) == 0 && ::setgid(account.group) == 0 &&
         ::setuid(account.user) == 0;
}

[[noreturn]] void execute(Command command, Account account) {
  ::setpgid(0, 0);
  set_environment(command.environment);
  std::vector<char*> arguments;
  arguments.reserve(command.words.size() + 1);
  for (std::string& word : command.words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const bool switches = command.as_owner && running_as_root();
  if ((!switches || become(account)) && ::chdir(command.directory.c_str()) == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGQUIT);  // a change of user clears this, so it comes after
    ::execvp(arguments[0], arguments.data());
  }
  std::perror(arguments[0]);
  ::_exit(kCannotStart);
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Command& command) : out_(memory_file()), err_(memory_file()) {
  const File input = memory_file(command.input);
  const Account account = owner();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_ = ::fork();
  require(pid_ >= 0, "cannot fork");
  if (pid_ == 0) {
    ::dup2(input.descriptor(), STDIN_FILENO);
    ::dup2(out_.descriptor(), STDOUT_FILENO);
    ::dup2(err_.descriptor(), STDERR_FILENO);
    execute(command, account);
  }
  ::setpgid(pid_, pid_);  // as the child does, so that it holds whichever runs first
}

Process::~Process() {
  if (running()) ::kill(-pid_, SIGKILL);
  while (::waitpid(-pid_, nullptr, 0) > 0) {
  }
}

std::vector<int> Process::children() const {
  std::vector<int> found;
  for (const std::string& name : list_directory("/proc")) {
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    const int other = std::stoi(name);
    if (other != pid_ && ::getpgid(other) == pid_) found.push_back(other);
  }
  return found;
}

bool Process::running() {
  int status = 0;
  if (exit_code_ < 0 && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalBase + WTERMSIG(status);
  }
  return exit_code_ < 0;
}

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

std::string Process::out() const {
  return content_of(out_);
}

std::string Process::err() const {
  return content_of(err_);
}

Finished Process::wait() {
  wait_until([&] { return !running(); }, "a process ends");
  wait_until([&] { return ::waitpid(-pid_, nullptr, WNOHANG) < 0; }, "a process's children end");
  return {exit_code_, out(), err()};
}

Finished Process::kill() {
  if (running()) ::kill(-pid_, SIGKILL);
  return wait();
}

Finished attempt(const Command& command) {
  return Process(command).wait();
}

std::string output_of(const Words& words) {
  const Finished done = attempt({words});
  require(done.exit_code == 0, words.front() + " exited with " + std::to_string(done.exit_code) +
                                   ":\n" + done.err + done.out);
  return done.out;
}

bool succeeds_as_caller(const Words& words) {
  return attempt({.words = words, .as_owner = false}).exit_code == 0;
}

void wait_until(const std::function<bool()>& holds, const std::string& what) {
  for (unsigned waited = 0; !holds();) {
    require(waited < kPatienceMicroseconds, "gave up waiting until " + what);
    const unsigned pause = std::clamp(waited / 16, 500U, 20'000U);
    ::usleep(pause);
    waited += pause;
  }
}

bool running_as_root() {
  return ::geteuid() == 0;
}

void give_to_owner(const std::string& path) {
  const Account account = owner();
  require(::lchown(path.c_str(), account.user, account.group) == 0, "cannot chown " + path);
}

}  // namespace pgpvac::test
