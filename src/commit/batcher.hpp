// One process's way to change pages.
//
// Commits gather in the open batch. When that is full, it is submitted to the run's Durability and
// is then pending. Once its ticket is complete, its pages are written to their files. Batches stay
// pending for a while where that lets one sync serve many of them.
//
// A pending batch owns its pages, and the Checkpointer counts it as in flight, until
// write_completed() retires it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "commit/session.hpp"
#include "storage/page_store.hpp"

namespace pgpvac::commit {

// With WAL, a crash leaves a prefix of each batcher's commits. Call flush() before reading
// committed pages from their files, at the end, and before waiting for another worker, which may
// itself be waiting in a checkpoint for this one's pending batches.
class Batcher {
 public:
  using Edit = storage::PageEdit;

  // `slot` is the worker's rank; the leader's is the number of workers.
  Batcher(Session& session, unsigned slot) : Batcher(session.write_path(), slot) {}
  Batcher(const WritePath& path, unsigned slot);
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;

  // Room in the open batch to build a page in, which spares a copy. Valid until any other call.
  Page& draft();
  void commit_draft(const Target& target, BlockNumber block, const WalRecordSpec& record);
  // For the page that was just committed; see Extent::changes_again.
  void expect_another_change() { open_->places.back().changes_again = true; }
  // The edits share one record, so all or none survive a crash. At most kMaxImagesPerRecord.
  void commit(const Target& target, const WalRecordSpec& record,
              std::span<const storage::PageEdit> edits);
  // Logs a record that carries no page.
  void log(const WalRecordSpec& record);
  void log(LongRecord record);

  // Returns once all commits are in their files, and their WAL is durable.
  void flush();
  // Whether a committed page can be read back later. A dry run discards it.
  bool keeps_pages() const { return traits_.keeps_pages; }
  // The latest commit of that page, or null if its file is up to date or pages are not kept. It is
  // valid until any other call, and may lack its checksum.
  const Page* unwritten(const Target& target, BlockNumber block) const;
  // Has the commits so far to that relation become durable before any later commit to another one,
  // and no later than the next flush(). WAL does that by itself; without WAL it takes a sync.
  void order(RelFileLocator relation);
  // Writes the pending batches if a checkpoint or a nearly full disk is waiting for them. Call it
  // now and then during work that commits nothing.
  void poll();
  // Flushes before and after `step`, and lets no checkpoint come due in between. Use it for a
  // record whose effect is not a page: a checkpoint between the two would either let replay skip a
  // record that has not taken effect, or report an effect that has no record yet. No worker may be
  // running.
  void without_checkpoint(const std::function<void()>& step);

 private:
  struct Pending {
    std::unique_ptr<Batch> batch;
    Ticket ticket;
  };
  enum class Pages { all, of_ordered_relations };

  Batch& open_batch(std::size_t pages);
  void add_record(Batch& batch, const Target& target, const WalRecordSpec& record,
                  std::size_t pages) const;
  void submit();
  void keep_pace_with_wal(Ticket latest);
  void wait_for_oldest(Ticket oldest);
  void skip_outdated_pages();
  void set_checksums(Batch& batch, std::span<const std::size_t> pages) const;
  bool writing_takes_a_sync(const Batch& batch) const;
  void write_completed(std::size_t kept);
  void write_all_pending();
  void write_and_sync_ordered();
  void write_pages(std::size_t batches, Pages which);
  void gather_extents(Batch& batch, Pages which);
  std::vector<Extent>& extents_for(const Target& target);
  const std::string& dirty_path(const DataFile& file, bool may_be_missing);

  const Policy& policy_;
  Durability& durability_;
  Checkpointer& checkpointer_;
  SpaceWatch& space_;
  const Durability::Traits traits_;
  Disk& disk_;
  Disk* const unlogged_journal_;
  Disk& new_file_disk_;
  const StorageManager files_;
  const unsigned slot_;
  const bool checksums_;
  const bool syncs_are_free_;

  // It starts low and doubles. The storage then gets pages to write early in a run, and the first
  // waits show how slow it is before much WAL is written.
  std::size_t most_pending_ = 4;
  std::unique_ptr<Batch> open_;
  std::deque<Pending> pending_;   // the oldest first
  std::deque<Ticket> unawaited_;  // of batches of new files, whose pages are written already
  std::vector<std::unique_ptr<Batch>> spare_;
  // The relations given to order() and not yet synced. While there are any, batches stay pending
  // for as long as they may, so that one sync serves many small tables.
  std::set<RelFileLocator> ordered_;

  // The files that this batcher has noted as dirty in the checkpointer's cycle `sync_cycle_`.
  std::map<DataFile, std::string> dirty_paths_;
  std::uint64_t sync_cycle_ = 0;
  std::vector<Extent> direct_extents_;
  std::vector<Extent> journaled_extents_;
  std::vector<Extent> new_file_extents_;
};

}  // namespace pgpvac::commit
