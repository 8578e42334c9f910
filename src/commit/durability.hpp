// How a run's changes are made to survive a crash. docs/write-path.md compares the implementations.
//
// A Batcher submits a batch and gets a ticket. It may overwrite the batch's pages in their files
// only once that ticket is complete. In between it goes on with other batches, and either asks
// after the ticket or waits for it.
#pragma once

#include <functional>
#include <memory>

#include "commit/batch.hpp"
#include "commit/disk.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::commit {

class Wal;

// Stands for the work that protects one batch. When a ticket is complete, so is every smaller one.
// The default ticket needs no work and is always complete.
struct Ticket {
  std::uint64_t position = 0;

  friend auto operator<=>(Ticket, Ticket) = default;
};

// Make it before forking. Each process then uses its own copy, and the copies share what they must.
class Durability {
 public:
  struct Traits {
    // Whether batches need their WAL records. If not, there are no checkpoint records before the
    // last one either, because nothing could be replayed from them.
    bool takes_records = true;
    // Whether a batch's pages are written to their files, from where they can be read back.
    bool keeps_pages = true;
    // Whether a crash leaves a prefix of the batches. If not, an order takes a sync of the files.
    bool keeps_order = true;
    // What pg_control says of the run while it lasts.
    RunPhase phase = RunPhase::with_wal;
  };

  explicit Durability(const Traits& traits) : traits_(traits) {}
  Durability(const Durability&) = delete;
  Durability& operator=(const Durability&) = delete;
  virtual ~Durability() = default;

  const Traits& traits() const { return traits_; }

  // Starts to protect a batch, and sets the LSNs of its pages. `slot` is as for Batcher. The batch
  // stays in place until its ticket is complete.
  virtual Ticket submit(unsigned slot, Batch& batch) = 0;
  virtual bool is_complete(Ticket ticket) const = 0;
  virtual void wait(Ticket ticket) = 0;
  // Works towards the ticket's completion, if that is possible without waiting for another process.
  virtual void hasten(Ticket /*ticket*/) {}

  // Takes the changes to the cluster's files.
  virtual Disk& disk() = 0;
  // If there is one, it takes the pages of unlogged relations in place of disk().
  virtual Disk* unlogged_journal() { return nullptr; }
  // Runs a step that changes files directly rather than through batches. A dry run leaves the step
  // out, and with it any records that the step would log.
  virtual void change_files(const std::function<void()>& step) { step(); }

  // Called before pg_control first says that a run is under way.
  virtual void on_begin() {}
  // Called in a checkpoint, once all relation files are synced and while nobody writes.
  virtual void on_checkpoint() {}
  // Called once all relation files are synced for the last time, before the final checkpoint.
  virtual void on_shutdown() {}

  // Whether a checkpoint is due for a reason other than the amount of WAL or of dirty files.
  virtual bool wants_checkpoint() const { return false; }
  // Whether a crash could take back pages that are in their files, because no WAL holds them.
  virtual bool could_lose_pages(bool /*files_are_dirty*/) const { return false; }
  // How much WAL the run has written, or would have.
  virtual std::uint64_t wal_bytes() const = 0;
  // In a dry run: how much less that would be on storage so slow that all images are compressed.
  virtual std::uint64_t compressible_wal_bytes() const { return 0; }

 private:
  Traits traits_;
};

// Chooses the implementation that the policy asks for. The disks are as for Session.
std::unique_ptr<Durability> make_durability(const datadir::DataDirectory& directory,
                                            const Policy& policy, Wal& wal, Disk& disk,
                                            Disk& own_disk);

}  // namespace pgpvac::commit
