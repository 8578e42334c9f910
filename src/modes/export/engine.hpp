// Writing tables in parallel. The tasks of many tables are numbered through, so that one counter
// both splits a large table among the workers and spreads small ones. A table with a large TOAST
// table gets a pool of its own, whose workers share one index of its chunks; so only one such index
// is in memory at a time.
#pragma once

#include <chrono>

#include "modes/export/table_scan.hpp"

namespace pgpvac::row_export {

class Engine {
 public:
  // `all` are the tables of the whole export, for the progress display.
  Engine(const Means& means, std::span<const TableJob> all);

  // Writes these tables, and returns a tally for each. `search` is null without --deep, and has
  // the same tables as its targets. Throws Stopped.
  std::vector<Tally> run(std::span<const TableJob* const> jobs, deep::Search* search);
  // For the leader's own long steps: shows progress, and throws Stopped.
  void poll();

 private:
  struct Counters {
    std::atomic<std::uint64_t> tasks_claimed;
    std::atomic<std::uint64_t> pages_done;
    std::atomic<std::uint64_t> tables_done;
    std::atomic<const TableJob*> current_job;
    std::atomic<std::uint64_t> current_pages_done;
    workers::Event turn_passed;
  };
  struct Entry {
    const TableJob* job;
    TableProgress* progress;
    DeepTarget deep;
  };

  void run_in_pool(std::span<const Entry> entries, ChunkIndex* chunks);
  void run_tasks(std::span<const Entry> entries, ChunkIndex* chunks);
  TableOutput make_output();
  void show_progress() const;

  const Means& means_;
  std::uint64_t tables_ = 0;
  std::uint64_t pages_ = 0;
  workers::Shared<Counters> counters_;
  std::chrono::steady_clock::time_point next_tick_;
};

}  // namespace pgpvac::row_export
