#include "workers/staged_work.hpp"

#include <sched.h>

#include <stdexcept>

#include "support/catch.hpp"
#include "workers/pool.hpp"
#include "workers/shared.hpp"

namespace pgpvac::workers {
namespace {

constexpr unsigned kTasks = 2000;

struct Relay {
  Turns turns;
  unsigned claimed;
  unsigned placed;
  unsigned out_of_order;
  std::atomic<unsigned> emitted;
};

class Counting final : public StagedWork {
 public:
  Counting(Relay& relay, unsigned failing_task) : relay_(relay), failing_task_(failing_task) {}

  bool claim() override { return (task_ = relay_.claimed++) < kTasks; }
  void gather() override {
    if (task_ == failing_task_) throw std::runtime_error("bad page");
    if (task_ % 3 == 0) ::sched_yield();
  }
  void place() override { relay_.out_of_order += relay_.placed++ != task_ ? 1 : 0; }
  void emit() override { ++relay_.emitted; }

 private:
  Relay& relay_;
  unsigned failing_task_;
  unsigned task_ = 0;
};

void run_relay(Relay& relay, unsigned failing_task) {
  run_pool(4, [&](unsigned) {
    Counting work(relay, failing_task);
    try {
      while (relay.turns.run_task(work)) {
      }
    } catch (const std::runtime_error&) {
      // The others must end by themselves.
    }
  });
}

}  // namespace

TEST_CASE("tasks are placed in the order of their claims") {
  const Shared<Relay> relay;
  run_relay(*relay, kTasks);
  CHECK(relay->turns.is_exhausted());
  CHECK(relay->out_of_order == 0);
  CHECK(relay->emitted == kTasks);
}

TEST_CASE("a task that throws lets the later ones go, and none of them is placed") {
  const Shared<Relay> relay;
  run_relay(*relay, 500);
  CHECK_FALSE(relay->turns.is_exhausted());
  CHECK(relay->placed <= 500);
  CHECK(relay->out_of_order == 0);
}

}  // namespace pgpvac::workers
