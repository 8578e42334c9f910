#include "workers/pool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "base/fixed_text.hpp"
#include "workers/shared.hpp"

namespace pgpvac::workers {
namespace {

// What a worker leaves behind for the leader.
struct LastWords {
  std::atomic<bool> finished;
  std::atomic<bool> failed;
  int error_number;
  FixedText<1024> cause;
  FixedText<1024> place;
  FixedText<512> next_step;
  FixedText<1024> mapped_file;
};

LastWords* own_last_words = nullptr;  // set in workers only

[[noreturn]] void be_worker(pid_t leader, unsigned rank, LastWords& words,
                            const std::function<void(unsigned)>& work) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != leader) ::_exit(1);
  own_last_words = &words;
  try {
    work(rank);
    words.finished = true;
    ::_exit(0);
  } catch (const std::exception& error) {
    const Failure failure = describe(error);
    const auto* known = dynamic_cast<const Error*>(&error);
    words.error_number = known != nullptr ? known->error_number() : 0;
    words.cause = failure.cause;
    words.place = failure.place;
    words.next_step = failure.next_step;
    words.failed = true;
  }
  ::_exit(1);
}

// Any worker's error comes before a death, which would leave the storage trusted.
[[noreturn]] void throw_cause(unsigned rank, int status, std::span<const LastWords> all) {
  const auto failed =
      std::ranges::find_if(all, [](const LastWords& one) { return one.failed.load(); });
  const LastWords& words = all[rank].failed || failed == all.end() ? all[rank] : *failed;
  if (words.failed) {
    throw Error(words.cause.str(), words.place.str(), words.next_step.str(), words.error_number);
  }
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGBUS) {
    throw WorkerDied(
        "could not read a mapped file: the storage failed, or the file shrank (SIGBUS)",
        words.mapped_file.str(), "Check the storage and the kernel's log, then run --check.");
  }
  if (signal == SIGKILL) {
    throw WorkerDied(
        fmt::format("worker {} was killed (SIGKILL), perhaps for lack of memory", rank), "",
        "Look in the kernel's log. Lower --memory or --jobs, and run again.");
  }
  throw WorkerDied(signal != 0 ? fmt::format("worker {} died: {}", rank, ::strsignal(signal))
                               : fmt::format("worker {} ended before its work was done", rank),
                   "", "Run --check. If it finds nothing, please report this as a bug.");
}

// The workers that are still alive. Each holds one end of a pipe, which closes when it ends.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;

  ~Children() {
    for (const pid_t pid : pids_) {
      if (pid != 0) ::kill(pid, SIGKILL);
    }
    for (unsigned rank = 0; rank < pids_.size(); ++rank) {
      if (pids_[rank] != 0) reap(rank);
    }
  }

  // True in the new worker.
  bool fork() {
    std::array<int, 2> pipe{};
    if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw system_error("start a worker", "", errno);
    const pid_t pid = ::fork();
    const int fork_error = errno;
    if (pid == 0) return true;
    ::close(pipe[1]);
    if (pid < 0) {
      ::close(pipe[0]);
      throw Error(fmt::format("could not start a worker: {}", std::strerror(fork_error)), "",
                  "Lower --jobs, or raise the limit on processes.", fork_error);
    }
    pids_.push_back(pid);
    pipes_.push_back({pipe[0], POLLIN, 0});
    return false;
  }

  // The rank of a worker that has ended, if one does within the time.
  std::optional<unsigned> wait(int milliseconds) {
    if (::poll(pipes_.data(), pipes_.size(), milliseconds) <= 0) return std::nullopt;
    const auto ended = std::find_if(pipes_.begin(), pipes_.end(),
                                    [](const pollfd& pipe) { return pipe.revents != 0; });
    return static_cast<unsigned>(ended - pipes_.begin());
  }

  int reap(unsigned rank) {
    int status = 0;
    while (::waitpid(pids_[rank], &status, 0) < 0 && errno == EINTR) {
    }
    ::close(pipes_[rank].fd);
    pipes_[rank].fd = -1;
    pids_[rank] = 0;
    return status;
  }

 private:
  std::vector<pid_t> pids_;
  std::vector<pollfd> pipes_;
};

std::optional<unsigned> cgroup_cpu_quota() {
  const int descriptor = ::open("/sys/fs/cgroup/cpu.max", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::array<char, 64> text{};
  const ssize_t size = ::read(descriptor, text.data(), text.size() - 1);
  ::close(descriptor);
  char* rest = nullptr;
  const std::uint64_t quota = std::strtoull(text.data(), &rest, 10);
  const std::uint64_t period = std::strtoull(rest, nullptr, 10);
  if (size <= 0 || quota == 0 || period == 0) return std::nullopt;
  return static_cast<unsigned>(divide_up(quota, period));
}

}  // namespace

void run_pool(unsigned count, const std::function<void(unsigned)>& work,
              const std::function<void()>& tick) {
  const SharedArray<LastWords> last_words(count);
  const pid_t leader = ::getpid();
  Children children;
  for (unsigned rank = 0; rank < count; ++rank) {
    if (children.fork()) be_worker(leader, rank, last_words[rank], work);
  }
  constexpr int kTickMilliseconds = 100;
  for (unsigned alive = count; alive > 0;) {
    const std::optional<unsigned> rank = children.wait(kTickMilliseconds);
    if (rank) {
      const int status = children.reap(*rank);
      if (!last_words[*rank].finished) throw_cause(*rank, status, last_words.span());
      --alive;
    } else if (tick) {
      tick();
    }
  }
}

unsigned usable_cpus() {
  cpu_set_t allowed;
  const int count = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  const auto cpus = static_cast<unsigned>(std::max(count, 1));
  return std::min(cpus, cgroup_cpu_quota().value_or(cpus));
}

void note_mapped_file(std::string_view path) {
  if (own_last_words != nullptr) own_last_words->mapped_file = path;
}

}  // namespace pgpvac::workers
