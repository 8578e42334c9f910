// The two files that say whether a run is under way: pg_control, for the server and the next run,
// and a marker file in plain words, for a person who finds the directory after a crash.
#pragma once

#include "commit/disk.hpp"
#include "commit/policy.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::commit {

class StatusFiles {
 public:
  // `phase` is with_wal or without_wal. The disks are as for Session.
  StatusFiles(const datadir::DataDirectory& directory, const Policy& policy, RunPhase phase,
              Disk& disk, Disk& own_disk)
      : directory_(directory),
        policy_(policy),
        phase_(phase),
        fence_(policy.fence),
        disk_(disk),
        own_disk_(own_disk) {}

  // It takes effect with the next write_marker() and mark_running().
  void set_fence(Fence fence) { fence_ = fence; }

  bool marker_exists() const;
  void remove_stale_journal();

  // These three are durable when they return.
  void write_marker();
  // Has pg_control name that checkpoint, and say "in production" or, without WAL, fence servers
  // out.
  void mark_running(const Checkpoint& checkpoint);
  // Has pg_control say "shut down". The marker and the journal then go, without a sync: if a crash
  // brings them back, the next run removes them.
  void mark_shut_down(const Checkpoint& checkpoint);

  // Takes back write_marker() and mark_running(), however far they got.
  void restore();

 private:
  void write_control(ClusterState state, RunPhase phase, const Checkpoint& checkpoint);
  void remove_own_files();

  const datadir::DataDirectory& directory_;
  const Policy& policy_;
  RunPhase phase_;
  Fence fence_;
  Disk& disk_;
  Disk& own_disk_;
  // Each is set before its write, which may fail halfway.
  bool marker_written_ = false;
  bool control_written_ = false;
};

}  // namespace pgpvac::commit
