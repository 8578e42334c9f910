// What one worker does with one part in each phase. Several workers may do the same at once, and
// then share the work. All of it throws Damage, and Stopped if the run is to stop.
#pragma once

#include <functional>

#include "commit/batcher.hpp"
#include "modes/rewrite/old_files.hpp"

namespace pgpvac::rewrite {

// Where new pages go. Without a batcher they are only counted.
struct Destination {
  commit::Batcher* batcher = nullptr;
  const commit::Policy* policy = nullptr;
};

class PartWorker {
 public:
  PartWorker(const cluster::Cluster& cluster, const PartWork& work, const workers::Pacer& pacer)
      : cluster_(cluster), work_(work), pacer_(pacer), old_(cluster, work, pacer) {}

  // Where it can, it also writes the heap, and write() then has nothing left to do.
  void map_rows(const Destination& destination);
  void list_dropped_values();
  // For a table, once it and its TOAST table are mapped.
  void verify_values();

  // Writes the part's new pages, for as long as `goes_on` says so between two tasks. With
  // `is_verified`, an earlier pass has mapped it and found it sound, and some of its old pages may
  // be gone.
  void write(const Destination& destination, bool is_verified,
             const std::function<bool()>& goes_on);

  // For an index that has been written, one after the other. Between them they find what --check
  // would find in it.
  void verify_unread_pages();
  void verify_whole_index();

 private:
  void run_tasks(workers::Turns& turns, workers::StagedWork& tasks,
                 const std::function<bool()>& goes_on) const;
  index::Context context() const;

  const cluster::Cluster& cluster_;
  const PartWork& work_;
  const workers::Pacer& pacer_;
  OldFork old_;
};

}  // namespace pgpvac::rewrite
