#include "commit/batcher.hpp"

#include <algorithm>
#include <cassert>
#include <map>

#include "format/checksum.hpp"
#include "workers/requests.hpp"

namespace pgpvac::commit {
namespace {

constexpr std::size_t kBatchRecords = 64;
// Where no sync is worth sparing, waiting for another worker beats running ahead of it.
constexpr std::size_t kMostCachedBatches = 3;
constexpr std::size_t kMostRememberedFiles = 64;
static_assert(kBatchPages >= kMaxImagesPerRecord);

}  // namespace

struct Batcher::Batch {
  struct Place {
    Target target;
    BlockNumber block;
    std::uint8_t id;
    bool written = false;
  };
  struct Record {
    WalRecordSpec form;
    std::size_t first_page;
    std::size_t pages;
    std::size_t first_image = 0;
  };

  std::array<Page, kBatchPages> pages;
  std::vector<Place> places;    // of the pages in use
  std::vector<Record> records;  // only what goes into the WAL
  Lsn end;                      // of its WAL; zero without any
};

// The files that this writer has reported as dirty since they were last synced.
struct Batcher::Files {
  std::map<DataFile, std::string> paths;
  std::uint64_t epoch = 0;
  std::array<std::vector<Extent>, 2> extents;  // direct, and through the journal
};

Batcher::Batcher(Session& session, unsigned slot)
    : session_(session),
      slot_(slot),
      checksums_(session.directory().control().has_checksums()),
      syncs_are_free_(!session.policy().sync || filesystem_of(session.folder_.path()).in_memory),
      encoder_(session.folder_.layout()),
      compressed_(session.policy().wal ? kBatchPages : 0),
      files_(std::make_unique<Files>()) {}

Batcher::~Batcher() = default;

Batcher::Batch& Batcher::open_batch(std::size_t pages) {
  if (open_ &&
      (open_->places.size() + pages > kBatchPages || open_->records.size() == kBatchRecords))
    submit();
  if (!open_) {
    if (spare_.empty()) spare_.push_back(std::make_unique_for_overwrite<Batch>());
    open_ = std::move(spare_.back());  // the one most likely to be in the cache
    spare_.pop_back();
    open_->places.clear();
    open_->records.clear();
    open_->end = {};
  }
  return *open_;
}

void Batcher::add_record(Batch& batch, const Target& target, const WalRecordSpec& form,
                         std::size_t pages) {
  if (target.logged && session_.policy().wal)
    batch.records.push_back({form, batch.places.size(), pages});
}

Page& Batcher::draft() {
  Batch& batch = open_batch(1);
  return batch.pages[batch.places.size()];
}

void Batcher::commit_draft(const Target& target, BlockNumber block, const WalRecordSpec& form) {
  add_record(*open_, target, form, 1);
  open_->places.push_back({target, block, 0});
}

void Batcher::commit(const Target& target, const WalRecordSpec& form,
                     std::span<const storage::PageEdit> edits) {
  assert(edits.size() <= kMaxImagesPerRecord);
  Batch& batch = open_batch(edits.size());
  add_record(batch, target, form, edits.size());
  for (const storage::PageEdit& edit : edits) {
    batch.pages[batch.places.size()] = *edit.page;
    batch.places.push_back({target, edit.block, edit.id});
  }
}

void Batcher::log(const WalRecordSpec& form) {
  commit({}, form, {});
}

void Batcher::flush() {
  submit();
  apply_pending();
}

const Page* Batcher::unwritten(const Target& target, BlockNumber block) const {
  if (session_.policy().dry_run) return nullptr;
  const auto newest_in = [&](const Batch& batch) -> const Page* {
    for (std::size_t i = batch.places.size(); i-- > 0;) {
      const Batch::Place& place = batch.places[i];
      if (place.target.relation == target.relation && place.target.fork == target.fork &&
          place.block == block)
        return &batch.pages[i];
    }
    return nullptr;
  };
  const Page* page = open_ ? newest_in(*open_) : nullptr;
  for (std::size_t i = pending_.size(); page == nullptr && i-- > 0;) page = newest_in(*pending_[i]);
  return page;
}

void Batcher::order(RelFileLocator relation) {
  const Policy& policy = session_.policy();
  if (policy.wal || policy.dry_run) return;
  ordered_.insert(relation);
}

void Batcher::poll() {
  if (!pending_.empty() && (session_.checkpoint_due() || session_.space_.is_tight()))
    apply_pending();
}

void Batcher::without_checkpoint(const std::function<void()>& step) {
  flush();
  session_.delayed_ = true;
  step();
  flush();
  session_.delayed_ = false;
}

void Batcher::submit() {
  if (!open_ || (open_->places.empty() && open_->records.empty())) return;
  if (session_.policy().dry_run) {
    log_batch(*open_);
    spare_.push_back(std::move(open_));
    return;
  }
  if (session_.checkpoint_due()) {
    apply_pending();
    session_.checkpoint_if_due();
  }
  if (pending_.empty()) session_.take_off();
  session_.policy().guard();
  Batch& batch = *pending_.emplace_back(std::move(open_));
  log_batch(batch);
  session_.space_.add_pending_batch(session_.wal_.end());
  if (session_.short_of_space()) workers::Requests::stop();
  for (std::size_t i = 0; checksums_ && i < batch.places.size(); ++i) {
    Page& page = batch.pages[i];
    if (!page.view().is_new()) page.set_checksum(page_checksum(page.view(), batch.places[i].block));
  }
  if (syncs_are_free_ && batch.end != Lsn{}) session_.wal_.sync_if_idle();
  if (session_.space_.is_tight() ||
      pending_.size() == (syncs_are_free_ ? kMostCachedBatches : kMostPendingBatches))
    return apply_pending();
  apply_if_cheap();
}

// An image needs neither its LSN nor its checksum, as replay sets both.
void Batcher::log_batch(Batch& batch) {
  if (batch.records.empty()) return;
  images_.clear();
  std::size_t bytes = 0;
  std::size_t last_bytes = 0;
  for (Batch::Record& record : batch.records) {
    record.first_image = images_.size();
    for (std::size_t i = record.first_page; i < record.first_page + record.pages; ++i) {
      const Batch::Place& place = batch.places[i];
      Image& image =
          images_.emplace_back(BlockAddress{place.target.relation, place.target.fork, place.block},
                               place.id, batch.pages[i].view());
      image.compress(compressed_[i], session_.policy().compress);
    }
    last_bytes =
        align_up(record_length(record.form, std::span(images_).last(record.pages)), kMaxAlign);
    bytes += last_bytes;
  }
  if (session_.policy().dry_run) {
    session_.state_->dry_wal_bytes += align_up(bytes + bytes / 256, kPageSize);
    return;
  }

  const Wal::Reservation reserved = session_.wal_.reserve(slot_, bytes, last_bytes, true);
  encoder_.start(reserved.start, reserved.previous_record, bytes);
  for (const Batch::Record& record : batch.records) {
    encoder_.append(record.form, std::span(images_).subspan(record.first_image, record.pages));
    for (Page& page : std::span(batch.pages).subspan(record.first_page, record.pages)) {
      if (!page.view().is_new()) page.set_lsn(reserved.start + encoder_.bytes().size());
    }
  }
  encoder_.append_filler();
  assert(reserved.start + encoder_.bytes().size() == reserved.end);
  session_.wal_.write(slot_, reserved.start, encoder_.bytes());
  batch.end = reserved.end;
}

// Pages stay pending for a while where that spares a sync.
void Batcher::apply_if_cheap() {
  const Batch& oldest = *pending_.front();
  const bool needs_journal =
      !oldest.places.empty() && session_.journals(oldest.places.front().target.logged);
  if (ordered_.empty() && (syncs_are_free_ || !needs_journal)) apply_durable();
}

void Batcher::apply_durable() {
  const Lsn durable = session_.wal_.durable();
  const auto end =
      std::ranges::find_if(pending_, [&](const auto& batch) { return batch->end > durable; });
  if (end == pending_.begin()) return;
  apply(end - pending_.begin(), false);
  session_.space_.remove_pending_batches(end - pending_.begin());
  std::move(pending_.begin(), end, std::back_inserter(spare_));
  pending_.erase(pending_.begin(), end);
  if (pending_.empty()) session_.land();
}

void Batcher::apply_pending() {
  Lsn end;
  for (const std::unique_ptr<Batch>& batch : pending_) end = std::max(end, batch->end);
  session_.wal_.make_durable(end);
  if (!pending_.empty()) session_.policy().guard();  // they may have waited long
  if (!ordered_.empty()) apply_ordered();
  apply_durable();
  // The open batch may hold more of their pages.
  if (!open_ || open_->places.empty()) ordered_.clear();
}

void Batcher::apply_ordered() {
  apply(pending_.size(), true);
  std::vector<std::string> paths;
  for (const RelFileLocator relation : ordered_) {
    for (auto file = files_->paths.lower_bound({relation});
         file != files_->paths.end() && file->first.relation == relation; ++file) {
      paths.push_back(file->second);
    }
  }
  session_.disk().sync(paths);
}

void Batcher::apply(std::size_t batches, bool only_ordered) {
  // Forgetting a file only has it reported twice; but order() needs them all.
  const bool forgets = session_.policy().wal && files_->paths.size() > kMostRememberedFiles;
  if (forgets || files_->epoch != session_.state_->epoch) {
    files_->paths.clear();
    files_->epoch = session_.state_->epoch;
  }
  auto& [direct, journaled] = files_->extents;
  direct.clear();
  journaled.clear();
  for (std::size_t i = 0; i < batches; ++i) gather_extents(*pending_[i], only_ordered);
  if (!direct.empty()) session_.disk().write(direct);
  if (!journaled.empty()) session_.journal_->write(journaled);
}

void Batcher::gather_extents(Batch& batch, bool only_ordered) {
  auto& [direct, journaled] = files_->extents;
  for (std::size_t i = 0; i < batch.places.size(); ++i) {
    auto& [target, block, id, written] = batch.places[i];
    if (written || (only_ordered && !ordered_.contains(target.relation))) continue;
    written = true;
    std::vector<Extent>& extents = !target.logged && session_.journal_ ? journaled : direct;
    const std::string& path =
        dirty_path({target.relation, target.fork, block.value / kBlocksPerSegment});
    const std::uint64_t offset = std::uint64_t{block.value % kBlocksPerSegment} * kPageSize;
    Extent* last = extents.empty() ? nullptr : &extents.back();
    if (last != nullptr && last->path == &path && last->offset + last->bytes.size() == offset &&
        last->bytes.data() + last->bytes.size() == batch.pages[i].data()) {
      last->bytes = {last->bytes.data(), last->bytes.size() + kPageSize};
    } else {
      extents.push_back({&path, offset, batch.pages[i].bytes});
    }
  }
}

const std::string& Batcher::dirty_path(const DataFile& file) {
  const auto [entry, is_new] = files_->paths.try_emplace(file);
  if (is_new) {
    entry->second = session_.path_of(file);
    session_.note_dirty(file);
  }
  return entry->second;
}

}  // namespace pgpvac::commit
