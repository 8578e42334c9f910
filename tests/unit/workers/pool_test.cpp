#include "workers/pool.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "workers/chunk_cursor.hpp"
#include "workers/problem_log.hpp"
#include "workers/throttle.hpp"

namespace pgpvac::workers {

constexpr unsigned kWorkers = 4;

TEST_CASE("claims shrink toward the end") {
  ChunkCursor cursor;
  cursor.reset(1000, 200, 2);
  std::vector<std::uint64_t> sizes;
  for (Chunk chunk; !(chunk = cursor.claim()).empty();) sizes.push_back(chunk.end - chunk.first);
  CHECK(sizes == std::vector<std::uint64_t>{200, 192, 128, 96, 96, 64, 32, 32, 32, 32, 32, 32, 32});
}

TEST_CASE("workers claim each block once") {
  const SharedArray<std::atomic<int>> claims(100'003);
  const Shared<ChunkCursor> cursor;
  cursor->reset(claims.size(), 7, kWorkers);
  run_pool(kWorkers, [&](unsigned) {
    for (Chunk chunk; !(chunk = cursor->claim()).empty();) {
      for (std::uint64_t block = chunk.first; block < chunk.end; ++block) ++claims[block];
    }
  });
  CHECK(std::ranges::all_of(claims.span(), [](int count) { return count == 1; }));
}

TEST_CASE("at a barrier, one worker runs alone after all have arrived") {
  struct State {
    Barrier barrier;
    Mutex mutex;
    unsigned arrivals;
    unsigned whole_rounds;
  };
  constexpr unsigned kRounds = 200;
  const Shared<State> state;
  run_pool(kWorkers, [&](unsigned) {
    for (unsigned round = 1; round <= kRounds; ++round) {
      {
        const std::scoped_lock lock(state->mutex);
        ++state->arrivals;
      }
      state->barrier.meet(kWorkers,
                          [&] { state->whole_rounds += state->arrivals == round * kWorkers; });
    }
  });
  CHECK(state->whole_rounds == kRounds);
}

TEST_CASE("an error is told rather than a death or a limit, if the leader finds both") {
  const bool dies = GENERATE(true, false);
  const Shared<std::atomic<bool>> go;
  const SharedArray<std::atomic<pid_t>> pids(2);
  const auto work = [&](unsigned rank) {
    pids[rank] = ::getpid();
    while (!*go) ::usleep(1000);
    if (rank == 0 && dies) ::kill(::getpid(), SIGKILL);
    if (rank == 0) throw std::bad_alloc();
    throw Error("cause", "place", "step");
  };
  const auto await_both_ends = [&] {
    if (pids[0] == 0 || pids[1] == 0) return;
    *go = true;
    siginfo_t ignored{};
    for (const pid_t pid : pids.span()) ::waitid(P_PID, pid, &ignored, WEXITED | WNOWAIT);
  };
  CHECK(error_of([&] { run_pool(2, work, await_both_ends); }) == "cause (place)");
}

TEST_CASE("a pool's workers wait until it runs, and are as many as the limits allow") {
  const SharedArray<std::atomic<unsigned>> sizes(200);
  const auto work = [&](unsigned rank, unsigned size) { sizes[rank] = size; };
  { const Pool never_run(kWorkers, work); }
  CHECK(sizes[0] == 0);

  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{32, usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  Pool pool(200, work);
  ::setrlimit(RLIMIT_NOFILE, &usual);
  pool.run();
  REQUIRE(pool.size() < 32);
  for (unsigned rank = 0; rank < pool.size(); ++rank) CHECK(sizes[rank] == pool.size());
}

TEST_CASE("one worker's end is told, and takes the waiting others with it") {
  const auto outcome = [](void (*end)()) {
    const Shared<Barrier> never_opens;
    return error_of([&] {
      run_pool(kWorkers, [&](unsigned rank) {
        if (rank == 2) end();
        never_opens->meet(kWorkers, [] {});
      });
    });
  };
  CHECK(outcome([] { throw Error("cause", "place", "step"); }) == "cause (place)");
  CHECK(outcome([] { throw std::bad_alloc(); }) == "out of memory");
  CHECK(outcome([] { ::_exit(0); }) == "worker 2 ended before its work was done");
  CHECK(outcome([] { std::raise(SIGKILL); }).starts_with("worker 2 was killed"));
  CHECK(outcome([] {
          note_mapped_file("base/5/1");
          std::signal(SIGBUS, SIG_DFL);
          std::raise(SIGBUS);
        }).ends_with("(SIGBUS) (base/5/1)"));
  CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("the delay is the price of the work, whoever does it") {
  CHECK(!Throttle(0, 10).charge(1000));
  Throttle throttle(1, 10);
  const unsigned workers = GENERATE(1U, kWorkers);
  run_pool(workers, [&](unsigned) {
    for (unsigned cost = 0; cost < 80 / workers; ++cost) {
      if (throttle.charge(1)) throttle.pay([] { return true; });
    }
  });
  CHECK(throttle.seconds_delayed() == 0.008);

  // A stop ends the wait, or this would take a day.
  Throttle slow(86'400'000, 1);
  CHECK(slow.charge(1));
  slow.pay([] { return false; });
}

TEST_CASE("a flood of one problem keeps its first few and its count") {
  ProblemLog log;
  run_pool(kWorkers, [&](unsigned) {
    for (std::uint32_t block = 0; block < 100; ++block) {
      log.add("db", "s.t", {ProblemCode::page_header, "bad", {}, block});
    }
  });
  std::uint64_t total = 0;
  for (const Finding& problem : log.findings()) total += problem.count;
  CHECK(total == 400);
  CHECK(log.findings().size() == 20);
}

}  // namespace pgpvac::workers
