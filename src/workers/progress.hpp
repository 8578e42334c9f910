// Counters that workers move and the leader shows. They are only ever a rough picture.
#pragma once

#include <atomic>
#include <cstdint>

namespace pgpvac::workers {

// Lives in shared memory.
struct ProgressCounters {
  std::atomic<std::size_t> table;  // its place in the run's list
  std::atomic<const char*> phase;  // a literal, which is at the same address in every process
  std::atomic<std::uint64_t> phase_pages_done;
  std::atomic<std::uint64_t> phase_pages;
  std::atomic<std::uint64_t> table_pages_done;
  std::atomic<std::uint64_t> tables_done;
  std::atomic<std::uint64_t> pages_of_tables_done;

  void begin_phase(std::size_t in_table, const char* name, std::uint64_t pages) {
    table = in_table;
    phase = name;
    phase_pages_done = 0;
    phase_pages = pages;
  }
  void advance(std::uint64_t pages) {
    phase_pages_done.fetch_add(pages, std::memory_order_relaxed);
    table_pages_done.fetch_add(pages, std::memory_order_relaxed);
  }
  void finish_table(std::uint64_t pages, bool counts) {
    table_pages_done = 0;
    pages_of_tables_done += pages;
    if (counts) ++tables_done;
  }
};

}  // namespace pgpvac::workers
