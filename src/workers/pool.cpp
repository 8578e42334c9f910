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
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "base/fixed_text.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::workers {
namespace {

// What a worker leaves behind for the leader.
struct WorkerStatus {
  std::atomic<bool> finished;
  std::atomic<bool> failed;
  int error_number;
  FixedText<1024> cause;
  FixedText<1024> place;
  FixedText<512> next_step;
  FixedText<1024> mapped_file;
};

WorkerStatus* own_status = nullptr;  // set in workers only

[[noreturn]] void be_worker(pid_t leader, WorkerStatus& status, const std::function<void()>& work) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != leader) ::_exit(1);
  own_status = &status;
  try {
    work();
    status.finished = true;
    ::_exit(0);
  } catch (const std::exception& error) {
    const Failure failure = describe(error);
    status.error_number = error_number_of(error);
    status.cause = failure.cause;
    status.place = failure.place;
    status.next_step = failure.next_step;
    status.failed = true;
  }
  ::_exit(1);
}

// Several workers may have ended badly by now, and only one cause can be thrown. After a worker's
// death, or after a limit was hit, the caller trusts the storage and writes on to shut down
// cleanly. Any other error may come from the storage, so it wins over those two.
[[noreturn]] void throw_cause(unsigned rank, int wait_status, std::span<const WorkerStatus> all) {
  const auto gravity = [](const WorkerStatus& one) {
    return !one.failed ? 0 : is_resource_error(one.error_number) ? 1 : 2;
  };
  const WorkerStatus& gravest = *std::ranges::max_element(all, {}, gravity);
  const WorkerStatus& status = gravity(gravest) > gravity(all[rank]) ? gravest : all[rank];
  if (status.failed) {
    throw Error(status.cause.str(), status.place.str(), status.next_step.str(),
                status.error_number);
  }
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  if (signal == SIGBUS) {
    throw WorkerDied(
        "could not read a mapped file: the storage failed, or the file shrank (SIGBUS)",
        status.mapped_file.str(), "Check the storage and the kernel's log, then run --check.");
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

// Each worker holds one end of a pipe, which closes when it ends.
class Pool::Children {
 public:
  explicit Children(unsigned most) : statuses_(most) {
    pids_.reserve(most);
    pipes_.reserve(most);
  }
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() { kill_all(); }

  unsigned size() const { return static_cast<unsigned>(pids_.size()); }

  // Returns the errno of a failure, or zero.
  int fork(const Work& work) {
    std::array<int, 2> pipe{};
    if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return errno;
    const pid_t leader = ::getpid();
    const pid_t pid = ::fork();
    const int fork_error = errno;
    if (pid == 0) {
      ::close(pipe[0]);
      for (const pollfd& other : pipes_) ::close(other.fd);
      be_worker(leader, statuses_[size()], [&] {
        gate_->opened.wait_until([this] { return gate_->pool_size != 0; });
        work(size(), gate_->pool_size);
      });
    }
    ::close(pipe[1]);
    if (pid < 0) {
      ::close(pipe[0]);
      return fork_error;
    }
    pids_.push_back(pid);
    pipes_.push_back({pipe[0], POLLIN, 0});
    return 0;
  }

  void open_gate() {
    gate_->pool_size = size();
    gate_->opened.notify_all();
  }

  // Returns whether a worker has finished within the time. Throws if one has ended otherwise.
  bool wait(int milliseconds) {
    if (::poll(pipes_.data(), pipes_.size(), milliseconds) <= 0) return false;
    const auto ended = std::find_if(pipes_.begin(), pipes_.end(),
                                    [](const pollfd& pipe) { return pipe.revents != 0; });
    const auto rank = static_cast<unsigned>(ended - pipes_.begin());
    const int wait_status = reap(rank);
    if (statuses_[rank].finished) return true;
    kill_all();
    throw_cause(rank, wait_status, statuses_.span());
  }

 private:
  struct Gate {
    std::atomic<unsigned> pool_size;  // zero while the gate is shut
    Event opened;
  };

  int reap(unsigned rank) {
    int wait_status = 0;
    while (::waitpid(pids_[rank], &wait_status, 0) < 0 && errno == EINTR) {
    }
    ::close(pipes_[rank].fd);
    pipes_[rank].fd = -1;
    pids_[rank] = 0;
    return wait_status;
  }

  void kill_all() {
    for (const pid_t pid : pids_) {
      if (pid != 0) ::kill(pid, SIGKILL);
    }
    for (unsigned rank = 0; rank < size(); ++rank) {
      if (pids_[rank] != 0) reap(rank);
    }
  }

  SharedArray<WorkerStatus> statuses_;
  Shared<Gate> gate_;
  std::vector<pid_t> pids_;  // zero for one that has ended
  std::vector<pollfd> pipes_;
};

Pool::Pool(unsigned wanted, const Work& work) : children_(std::make_unique<Children>(wanted)) {
  int error_number = 0;
  while (size() < wanted && error_number == 0) error_number = children_->fork(work);
  if (size() > 0 || error_number == 0) return;
  if (error_number != EAGAIN) throw system_error("start a worker", "", error_number);
  throw Error("could not start a worker: no further process is allowed", "",
              "Raise the limit on processes (ulimit -u, or a container's pids.max), and run again.",
              error_number);
}

Pool::~Pool() = default;

unsigned Pool::size() const {
  return children_->size();
}

void Pool::run(const std::function<void()>& tick, const std::function<bool()>& chore) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTickMilliseconds = 100;
  children_->open_gate();
  Clock::time_point last_tick = Clock::now();
  for (unsigned alive = size(); alive > 0;) {
    if (children_->wait(!chore ? kTickMilliseconds : chore() ? 0 : 1)) {
      --alive;
    } else if (tick && Clock::now() - last_tick >= std::chrono::milliseconds(kTickMilliseconds)) {
      tick();
      last_tick = Clock::now();
    }
  }
}

void run_pool(unsigned count, const std::function<void(unsigned)>& work,
              const std::function<void()>& tick) {
  Pool(count, [&](unsigned rank, unsigned /*size*/) { work(rank); }).run(tick);
}

unsigned usable_cpus() {
  cpu_set_t allowed;
  const int count = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  const auto cpus = static_cast<unsigned>(std::max(count, 1));
  return std::min(cpus, cgroup_cpu_quota().value_or(cpus));
}

bool is_worker() {
  return own_status != nullptr;
}

void note_mapped_file(std::string_view path) {
  if (own_status != nullptr) own_status->mapped_file = path;
}

}  // namespace pgpvac::workers
