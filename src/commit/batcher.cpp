#include "commit/batcher.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "format/checksum.hpp"
#include "storage/fork_reader.hpp"
#include "workers/requests.hpp"

namespace pgpvac::commit {
namespace {

constexpr std::size_t kBatchRecords = 64;
// The limit on pending batches where syncs are free. Nothing is gained there by holding more, and
// these few are still in the CPU's cache when they are written.
constexpr std::size_t kMostCachedBatches = 3;
// Steps that span pages often come back to a page, so their latest batches stay pending.
constexpr std::size_t kBatchesAwaitingEdits = 4;
constexpr std::size_t kMostRememberedFiles = 64;
static_assert(kBatchPages >= kMaxImagesPerRecord);

// The index of that page's last version among the batch's first `end` places.
std::optional<std::size_t> latest_in(const Batch& batch, std::size_t end, const Target& target,
                                     BlockNumber block) {
  if (block < batch.span.first || block >= batch.span.end) return std::nullopt;
  for (std::size_t i = end; i-- > 0;) {
    const Batch::Place& place = batch.places[i];
    if (place.block == block && place.target.relation == target.relation &&
        place.target.fork == target.fork)
      return i;
  }
  return std::nullopt;
}

const Page* latest_in(const Batch& batch, const Target& target, BlockNumber block) {
  const std::optional<std::size_t> found = latest_in(batch, batch.places.size(), target, block);
  return found ? &batch.pages[*found] : nullptr;
}

void add_place(Batch& batch, const Batch::Place& place) {
  batch.places.push_back(place);
  batch.span = {std::min(batch.span.first, place.block), std::max(batch.span.end, place.block + 1)};
}

bool has_only_new_files(const Batch& batch) {
  return std::ranges::all_of(batch.places, &Target::is_new_file, &Batch::Place::target) &&
         std::ranges::all_of(batch.records, &Batch::Record::page_count);
}

}  // namespace

Batcher::Batcher(const WritePath& path, unsigned slot)
    : policy_(path.policy),
      durability_(path.durability),
      checkpointer_(path.checkpointer),
      space_(path.space),
      traits_(durability_.traits()),
      disk_(durability_.disk()),
      unlogged_journal_(durability_.unlogged_journal()),
      new_file_disk_(path.own_disk),
      files_(path.directory, disk_),
      slot_(slot),
      checksums_(path.directory.control().has_checksums()),
      syncs_are_free_(path.syncs_are_free) {}

// Returns a batch that has room for one more record and that many pages.
Batch& Batcher::open_batch(std::size_t pages) {
  if (open_ &&
      (open_->places.size() + pages > kBatchPages || open_->records.size() == kBatchRecords))
    submit();
  if (!open_) {
    if (spare_.empty()) spare_.push_back(std::make_unique_for_overwrite<Batch>());
    open_ = std::move(spare_.back());  // the one most likely to be in the CPU's cache
    spare_.pop_back();
    open_->places.clear();
    open_->span = {kNoBlock, {}};
    open_->edits_together = false;
    open_->records.clear();
    open_->long_records.clear();
  }
  return *open_;
}

void Batcher::add_record(Batch& batch, const Target& target, const WalRecordSpec& record,
                         std::size_t pages) const {
  if (target.logged && traits_.takes_records)
    batch.records.push_back({record, batch.places.size(), pages});
}

Page& Batcher::draft() {
  Batch& batch = open_batch(1);
  return batch.pages[batch.places.size()];
}

void Batcher::commit_draft(const Target& target, BlockNumber block, const WalRecordSpec& record) {
  add_record(*open_, target, record, 1);
  add_place(*open_, {target, block, 0});
}

void Batcher::commit(const Target& target, const WalRecordSpec& record,
                     std::span<const storage::PageEdit> edits) {
  assert(edits.size() <= kMaxImagesPerRecord);
  Batch& batch = open_batch(edits.size());
  add_record(batch, target, record, edits.size());
  for (const storage::PageEdit& edit : edits) {
    batch.pages[batch.places.size()] = *edit.page;
    add_place(batch, {target, edit.block, edit.id, false, edits.size() > 1});
  }
  batch.edits_together |= edits.size() > 1;
}

void Batcher::log(const WalRecordSpec& record) {
  commit({}, record, {});
}

void Batcher::log(LongRecord record) {
  const LongRecord& kept = open_batch(0).long_records.emplace_back(std::move(record));
  log(WalRecordSpec(kept.type, kept.xid, kept.main_data));
}

void Batcher::flush() {
  submit();
  write_all_pending();
}

const Page* Batcher::unwritten(const Target& target, BlockNumber block) const {
  if (!keeps_pages()) return nullptr;
  const Page* page = open_ ? latest_in(*open_, target, block) : nullptr;
  for (std::size_t i = pending_.size(); page == nullptr && i-- > 0;)
    page = latest_in(*pending_[i].batch, target, block);
  return page;
}

void Batcher::order(RelFileLocator relation) {
  if (!traits_.keeps_order) ordered_.insert(relation);
}

void Batcher::poll() {
  if (!pending_.empty() && (checkpointer_.is_due() || space_.is_tight())) write_all_pending();
}

void Batcher::without_checkpoint(const std::function<void()>& step) {
  flush();
  checkpointer_.postpone_during([&] {
    step();
    flush();
  });
}

void Batcher::submit() {
  if (!open_ || open_->empty()) return;
  if (!keeps_pages()) {
    durability_.wait(durability_.submit(slot_, *open_));
    spare_.push_back(std::move(open_));
    return;
  }
  if (checkpointer_.is_due()) {
    write_all_pending();  // a checkpoint waits for every writer in flight, this one included
    checkpointer_.checkpoint_if_due();
  }
  if (pending_.empty()) checkpointer_.begin_write();
  policy_.guard();
  Pending& submitted = pending_.emplace_back(Pending{std::move(open_), {}});
  submitted.ticket = durability_.submit(slot_, *submitted.batch);
  if (has_only_new_files(*submitted.batch)) keep_pace_with_wal(std::exchange(submitted.ticket, {}));
  space_.add_pending_batch();
  if (space_.is_short()) workers::Requests::stop();
  if (submitted.batch->edits_together) skip_outdated_pages();

  if (syncs_are_free_) durability_.hasten(submitted.ticket);
  const bool shares_a_sync =
      !ordered_.empty() || (!syncs_are_free_ && writing_takes_a_sync(*pending_.front().batch));
  const std::size_t most = syncs_are_free_ ? kMostCachedBatches
                           : shares_a_sync ? kMostPendingBatches
                                           : most_pending_;
  if (space_.is_tight() || (shares_a_sync && pending_.size() >= most)) {
    write_all_pending();
  } else if (!shares_a_sync) {
    if (pending_.size() >= most) wait_for_oldest(pending_.front().ticket);
    write_completed(pending_.back().batch->edits_together ? kBatchesAwaitingEdits : 0);
  }
}

// A page that the newest pending batch has again need not be written in its older version. No
// checkpoint can come before that batch is written too.
void Batcher::skip_outdated_pages() {
  const Batch& newest = *pending_.back().batch;
  for (std::size_t i = 0; i < newest.places.size(); ++i) {
    const Batch::Place& place = newest.places[i];
    for (std::size_t earlier = pending_.size(); earlier-- > 0;) {
      Batch& batch = *pending_[earlier].batch;
      const std::size_t end = &batch == &newest ? i : batch.places.size();
      if (const auto found = latest_in(batch, end, place.target, place.block)) {
        batch.places[*found].written = true;
        break;
      }
    }
  }
}

// The pages of new files need not wait for their WAL. But a writer that never waited would not
// learn that its storage is slow.
void Batcher::keep_pace_with_wal(Ticket latest) {
  unawaited_.push_back(latest);
  if (!syncs_are_free_ && unawaited_.size() >= most_pending_) wait_for_oldest(unawaited_.front());
  while (!unawaited_.empty() && (syncs_are_free_ || durability_.is_complete(unawaited_.front())))
    unawaited_.pop_front();
}

void Batcher::wait_for_oldest(Ticket oldest) {
  most_pending_ = std::min(2 * most_pending_, kMostPendingBatches);
  durability_.wait(oldest);
  policy_.guard();  // the directory may have been taken from this run meanwhile
}

// They cover the LSNs, and so cannot be set before the batch is submitted.
void Batcher::set_checksums(Batch& batch, std::span<const std::size_t> pages) const {
  if (!checksums_) return;
  std::array<PlacedPage, kBatchPages> placed;
  for (std::size_t i = 0; i < pages.size(); ++i)
    placed[i] = {&batch.pages[pages[i]], batch.places[pages[i]].block};
  set_page_checksums(std::span(placed).first(pages.size()));
}

// A journal syncs once for each write, however many batches that covers. The answer only decides
// when to write, so the batch's first page may stand for all.
bool Batcher::writing_takes_a_sync(const Batch& batch) const {
  if (batch.places.empty() || batch.places.front().target.is_new_file) return false;
  return disk_.saves_before_images() ||
         (!batch.places.front().target.logged && unlogged_journal_ != nullptr);
}

// Writes the pending batches up to the first whose ticket is not complete, but not the last `kept`.
void Batcher::write_completed(std::size_t kept) {
  if (pending_.size() <= kept) return;
  const auto end = std::find_if(
      pending_.begin(), pending_.end() - static_cast<std::ptrdiff_t>(kept),
      [this](const Pending& pending) { return !durability_.is_complete(pending.ticket); });
  const auto count = static_cast<std::size_t>(end - pending_.begin());
  if (count == 0) return;
  write_pages(count, Pages::all);
  space_.remove_pending_batches(count);
  for (std::size_t i = 0; i < count; ++i) spare_.push_back(std::move(pending_[i].batch));
  pending_.erase(pending_.begin(), end);
  if (pending_.empty()) checkpointer_.end_write();
}

void Batcher::write_all_pending() {
  Ticket last;
  for (const Pending& pending : pending_) last = std::max(last, pending.ticket);
  durability_.wait(last);
  // The directory may have been taken from this run while the batches were pending.
  if (!pending_.empty()) policy_.guard();
  if (!ordered_.empty()) write_and_sync_ordered();
  write_completed(0);
  // If the open batch has pages, some may belong to the ordered relations and need the next sync.
  if (!open_ || open_->places.empty()) ordered_.clear();
}

void Batcher::write_and_sync_ordered() {
  write_pages(pending_.size(), Pages::of_ordered_relations);
  std::vector<std::string> paths;
  for (const RelFileLocator relation : ordered_) {
    for (auto file = dirty_paths_.lower_bound({relation});
         file != dirty_paths_.end() && file->first.relation == relation; ++file) {
      paths.push_back(file->second);
    }
  }
  checkpointer_.note_change();
  disk_.sync(paths);
}

// Writes pages of the oldest `batches` pending batches.
void Batcher::write_pages(std::size_t batches, Pages which) {
  // A file that is dropped from the map is merely noted as dirty a second time. But where order()
  // takes a sync, the map says which files to sync, and must be complete.
  const bool is_too_large = traits_.keeps_order && dirty_paths_.size() > kMostRememberedFiles;
  if (is_too_large || sync_cycle_ != checkpointer_.sync_cycle()) {
    dirty_paths_.clear();
    sync_cycle_ = checkpointer_.sync_cycle();
  }
  direct_extents_.clear();
  journaled_extents_.clear();
  new_file_extents_.clear();
  for (std::size_t i = 0; i < batches; ++i) gather_extents(*pending_[i].batch, which);
  if (!direct_extents_.empty()) disk_.write(direct_extents_);
  if (!journaled_extents_.empty()) unlogged_journal_->write(journaled_extents_);
  if (!new_file_extents_.empty()) new_file_disk_.write(new_file_extents_);
}

// Pages that are neighbours both in memory and in their file become one extent, and so one write.
void Batcher::gather_extents(Batch& batch, Pages which) {
  std::array<std::size_t, kBatchPages> gathered;
  std::size_t count = 0;
  for (std::size_t i = 0; i < batch.places.size(); ++i) {
    auto& [target, block, id, written, changes_again] = batch.places[i];
    if (written || (which == Pages::of_ordered_relations && !ordered_.contains(target.relation)))
      continue;
    written = true;
    gathered[count++] = i;
    std::vector<Extent>& extents = extents_for(target);
    const std::string& path = dirty_path(
        {target.relation, target.fork, block.value / kBlocksPerSegment}, target.is_new_file);
    const std::uint64_t offset = storage::offset_in_segment(block);
    Extent* last = extents.empty() ? nullptr : &extents.back();
    if (last != nullptr && last->path == &path && last->offset + last->bytes.size() == offset &&
        last->bytes.data() + last->bytes.size() == batch.pages[i].data() &&
        last->changes_again == changes_again) {
      last->bytes = {last->bytes.data(), last->bytes.size() + kPageSize};
    } else {
      extents.push_back({&path, offset, batch.pages[i].bytes, changes_again});
    }
  }
  set_checksums(batch, std::span(gathered).first(count));
}

std::vector<Extent>& Batcher::extents_for(const Target& target) {
  if (target.is_new_file) return new_file_extents_;
  return !target.logged && unlogged_journal_ != nullptr ? journaled_extents_ : direct_extents_;
}

// Returns the file's path, and sees to it that the next checkpoint syncs the file.
const std::string& Batcher::dirty_path(const DataFile& file, bool may_be_missing) {
  const auto [entry, is_new] = dirty_paths_.try_emplace(file);
  if (is_new) {
    entry->second = files_.path_of(file);
    checkpointer_.note_dirty(file);
    // The writes to a new file pass an undo file by, which only has to learn that it was missing.
    if (may_be_missing && !path_exists(entry->second)) disk_.write_at(entry->second, 0, {});
  }
  return entry->second;
}

}  // namespace pgpvac::commit
