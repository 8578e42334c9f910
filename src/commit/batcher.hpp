// One process's way to change pages. It gathers them into batches, logs each batch, and writes it
// in place once its WAL is durable.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "commit/session.hpp"
#include "storage/page_store.hpp"

namespace pgpvac::commit {

struct Target {
  RelFileLocator relation;
  Fork fork = Fork::main;
  bool logged = true;  // false for an unlogged relation
};

// After a crash, a prefix of each writer's commits holds. Call flush() before waiting for another
// worker, before reading what was committed, and at the end.
class Batcher {
 public:
  using Edit = storage::PageEdit;

  // `slot` is the worker's rank; the leader's is the number of workers.
  Batcher(Session& session, unsigned slot);
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;
  ~Batcher();

  // Room to build a page in, which spares a copy. Valid until any other call.
  Page& draft();
  void commit_draft(const Target& target, BlockNumber block, const WalRecordSpec& form);
  // All or none of them survive a crash. At most kMaxImagesPerRecord.
  void commit(const Target& target, const WalRecordSpec& form,
              std::span<const storage::PageEdit> edits);
  // A record without a page.
  void log(const WalRecordSpec& form);

  // Returns once all commits are in their files, and their WAL is durable.
  void flush();
  // Whether a committed page can be read back later. A dry run discards it.
  bool keeps_pages() const { return !session_.policy().dry_run; }
  // The newest commit of that page, unless it is in its file; valid until any other call. It may
  // lack its checksum. A dry run keeps none.
  const Page* unwritten(const Target& target, BlockNumber block) const;
  // Without WAL, has this writer's commits to a relation synced before any later ones are written,
  // and by the next flush(). WAL orders them by itself.
  void order(RelFileLocator relation);
  // Lets a checkpoint go ahead. Call it now and then while busy with anything else.
  void poll();
  // Settles before and after `step`, and lets no checkpoint come due in between. So none passes a
  // record before its effect, or tells of an effect before its record. Only while no worker runs.
  void without_checkpoint(const std::function<void()>& step);

 private:
  struct Batch;

  Batch& open_batch(std::size_t pages);
  void add_record(Batch& batch, const Target& target, const WalRecordSpec& form, std::size_t pages);
  void submit();
  void log_batch(Batch& batch);
  void apply_if_cheap();
  void apply_durable();
  void apply_pending();
  void apply_ordered();
  void apply(std::size_t batches, bool only_ordered);
  void gather_extents(Batch& batch, bool only_ordered);
  const std::string& dirty_path(const DataFile& file);

  Session& session_;
  unsigned slot_;
  bool checksums_;
  bool syncs_are_free_;
  WalEncoder encoder_;
  std::unique_ptr<Batch> open_;
  std::deque<std::unique_ptr<Batch>> pending_;  // logged, and not yet in their files
  // See order(). Batches wait behind these, so that one sync serves many small tables.
  std::set<RelFileLocator> ordered_;
  std::vector<std::unique_ptr<Batch>> spare_;
  std::vector<Image> images_;
  std::vector<Page> compressed_;

  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace pgpvac::commit
