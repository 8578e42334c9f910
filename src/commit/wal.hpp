// The end of the WAL, to which all workers append at once.
//
// A writer reserves a range of LSNs under a short lock, then encodes and writes its records without
// one. A filler record (XLOG_NOOP) extends each range to a page boundary, so no two writers share a
// WAL page. Any writer may sync, and that serves all ranges up to the first that is not yet
// written.
#pragma once

#include <array>

#include "commit/wal_folder.hpp"
#include "format/wal_record_spec.hpp"
#include "pgpvac/options.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::commit {

// Make it before forking.
class Wal {
 public:
  struct Reservation {
    Lsn start;
    Lsn previous_record;
    Lsn end;  // after the filler, if there is one
  };

  // The WAL before `durable` is known to be synced, and its full segments marked for the archiver.
  Wal(const WalFolder& folder, Disk& disk, const Policy& policy, WalTail tail, Lsn durable);

  // Reserves room for records whose padded lengths sum to `bytes`; the last has `last_bytes`.
  // A writer holds one reservation at a time, and must write it, or no later WAL becomes durable.
  Reservation reserve(unsigned writer, std::size_t bytes, std::size_t last_bytes, bool with_filler);
  void write(unsigned writer, Lsn start, std::span<const Bytes> pieces);
  // Reserves and writes one record without pages, in the leader's slot, while nobody else appends.
  // No filler follows it, because a server goes on right after a shutdown checkpoint.
  void append_alone(const WalRecordSpec& record);

  const WalFolder& folder() const { return folder_; }
  // Where this run's WAL begins.
  Lsn start() const { return start_; }
  std::uint64_t appended_bytes() const { return end() - start_; }
  Lsn end() const { return state_->end; }
  Lsn durable() const { return state_->durable; }
  // Returns once all WAL up to `lsn` is durable, which may mean waiting for other writers.
  void make_durable(Lsn lsn);
  // Syncs what is written, unless another writer is doing so. Returns whether it has synced.
  bool sync_if_idle();

  // Whether the disk has room for little more than a clean stop.
  bool short_of_space() const { return state_->short_of_space; }
  // The room that a clean stop needs.
  static std::uint64_t reserve_bytes(const WalLayout& layout, unsigned workers);

 private:
  struct alignas(64) Slot {
    std::atomic<Lsn> writing_from;  // zero while its writer holds no reservation
  };

  struct State {
    workers::Mutex reserving;
    std::atomic<Lsn> end;
    Lsn last_record;
    alignas(64) workers::Mutex syncing;
    std::atomic<Lsn> durable;
    alignas(64) workers::Mutex creating;
    std::atomic<std::uint64_t> segments_end;  // the segments before this one exist
    std::atomic<bool> names_changed;          // pg_wal itself needs a sync
    std::atomic<bool> short_of_space;
    alignas(64) workers::Event written;
    std::array<Slot, kMaxJobs + 1> slots;
  };

  Lsn written_end() const;
  void write_in_segment(Lsn start);
  void provide_segment(std::uint64_t segment);
  bool sync_written();
  const std::string& path_of(std::uint64_t segment);

  const WalFolder& folder_;
  Disk& disk_;
  const Policy& policy_;
  Lsn start_;
  std::uint64_t first_segment_;
  workers::Shared<State> state_;
  std::vector<Bytes> pieces_in_segment_;
  // The latest result of path_of().
  std::uint64_t named_segment_ = UINT64_MAX;
  std::string named_path_;
};

}  // namespace pgpvac::commit
