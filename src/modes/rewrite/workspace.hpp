// The memory that the workers share while they rewrite some tables.
#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "base/mapping.hpp"
#include "modes/rewrite/job.hpp"
#include "tidset/tid_map.hpp"
#include "workers/shared.hpp"
#include "workers/staged_work.hpp"

namespace pgpvac::rewrite {

// Zeroed memory for workers that are forked later. What passes the allowance lies in a temporary
// file, of which the kernel keeps in memory what it can afford.
class Scratch {
 public:
  Scratch(std::uint64_t allowance, std::string folder)
      : left_(allowance), folder_(std::move(folder)) {}

  Mapping take(std::size_t bytes);

 private:
  std::uint64_t left_;
  std::string folder_;
};

// How a table is getting on.
enum class Course : std::uint8_t { under_way, damaged, stopped };

// How far the rows of a heap have been placed.
struct Placement {
  struct OpenPage {
    BlockNumber block;
    std::uint32_t used = 0;
    std::uint16_t roots = 0;
    bool has_unfrozen = false;
  };

  BlockNumber next_to_map;
  bool is_claimed;  // all of it
  OpenPage open;    // the new page that is being filled
  std::uint32_t closed_frozen_pages;
};

// In shared memory.
struct PartState {
  workers::Turns mapping;
  Placement placement;
  // Only a heap has these two, and only its place() changes them.
  Outcome outcome;
  std::uint64_t toast_digest;  // see toast_check.hpp
  std::atomic<bool> values_claimed;

  std::atomic<std::uint64_t> next_to_list;  // for dropped values
  std::atomic<std::uint64_t> values_listed;

  workers::Turns writing;
  std::atomic<std::uint64_t> pages_written;
  std::atomic<std::uint64_t> pages_released;
  std::atomic<std::uint64_t> ranges_released;
  std::atomic<std::int64_t> peak_pages;

  // For an index.
  std::atomic<std::uint64_t> entries_kept;
  std::atomic<std::uint64_t> entries_removed;
  std::atomic<std::uint64_t> link_sum;
  std::atomic<std::uint64_t> next_to_verify;
  std::atomic<bool> links_claimed;
};

// All that a worker needs to know about one part.
struct PartWork {
  TableJob* job = nullptr;
  const Part* part = nullptr;
  std::atomic<Course>* course = nullptr;  // of its table
  PartState* state = nullptr;
  const PartState* heap_state = nullptr;
  const PartState* toast_state = nullptr;  // of a table that has a TOAST table

  tidset::TidMap map;  // of its heap
  // A bit for each old block that no later task reads.
  std::span<std::atomic<std::uint64_t>> released;
  // What its tasks hand on while it is written; see index::Load::state.
  MutableBytes carried;
  // Of a TOAST table: the values to leave out, sorted. Of its owner: the room to list them in.
  std::span<Oid> dropped_values;

  RelFileLocator target;  // of the new files

  bool is_under_way() const { return *course == Course::under_way; }
  bool is_released(BlockNumber block) const {
    return (released[block.value / 64].load(std::memory_order_relaxed) >> block.value % 64 & 1) !=
           0;
  }
};

class Workspace {
 public:
  Workspace(std::span<TableJob* const> jobs, Scratch& scratch);
  // For one table that has been measured, with the maps that move_maps_out() gave.
  Workspace(TableJob& job, Mapping maps, Scratch& scratch);

  // In the order of the jobs and their parts.
  std::span<PartWork> parts() { return parts_; }
  std::span<PartWork> parts_of(const TableJob& job);
  std::vector<Outcome> outcomes_of(const TableJob& job);

  // For one table whose rows are mapped. Hands `write` the used parts of its maps, in order and in
  // small pieces. Their memory is given back on the way, so they cannot be used afterwards.
  void move_maps_out(const std::function<void(Bytes)>& write);

  // The scratch memory that a table takes. `kept_bytes` is what move_maps_out() gives.
  static std::uint64_t bytes_for(const TableJob& job);
  static std::uint64_t kept_bytes(const TableJob& job);

 private:
  Workspace(std::span<TableJob* const> jobs, Scratch& scratch, std::optional<Mapping> maps);

  workers::SharedArray<std::atomic<Course>> course_;
  workers::SharedArray<PartState> states_;
  Mapping carried_;
  Mapping released_;
  Mapping maps_;
  Mapping vacancies_;
  std::vector<PartWork> parts_;
};

}  // namespace pgpvac::rewrite
