#include "commit/transaction.hpp"

#include <fcntl.h>

#include "commit/slru_pages.hpp"
#include "format/commit_log.hpp"

namespace pgpvac::commit {
namespace {

// If `xid` is the first on its page of pg_xact or pg_commit_ts, zeroes that page, as the server's
// ExtendCLOG() does. The page is durable before its record, so this tool's replay can ignore it.
void start_log_page(Session& session, Batcher& batcher, Xid xid, const SlruLayout& log,
                    ResourceManager manager) {
  if (!log.starts_page(xid.value) && xid != Xid{}.or_first()) return;
  const std::uint64_t number = log.page_of(xid.value);
  write_slru_pages(session, log, number, std::array{Page{}});
  batcher.log(zero_page_record(session.directory().version(), manager, number));
}

// Only the bytes of one entry change, so a write that a crash tears harms no other.
template <typename Edit>
void edit_log_page(const datadir::DataDirectory& directory, Disk& disk, const SlruLayout& log,
                   Xid xid, Edit edit) {
  const std::uint64_t number = log.page_of(xid.value);
  const std::string path = directory.path(log.path_of_page(number));
  Page page{};
  if (const std::optional<File> file = File::open_if_exists(path, O_RDONLY))
    file->read_some(SlruLayout::byte_offset_of_page(number), page.bytes);
  edit(page.data());
  disk.write_at(path, SlruLayout::byte_offset_of_page(number), page.bytes);
  disk.sync_one(path);
}

}  // namespace

bool may_take_xids(const Checkpoint& checkpoint) {
  // The server stops assigning XIDs 3 million short of wraparound. This stops a million earlier,
  // which is far more than a run takes.
  constexpr std::uint32_t kMostAge = (1U << 31) - 4'000'000;
  return checkpoint.oldest_xid.age_at(checkpoint.next_xid.xid()) < kMostAge;
}

Transaction::Transaction(Session& session, Batcher& batcher)
    : session_(session), batcher_(batcher), xid_(session.next_checkpoint().next_xid.xid()) {
  start_log_page(session, batcher, xid_, commit_log_of(session.directory().version()),
                 ResourceManager::commit_log);
  if (session.directory().control().tracks_commit_timestamps())
    start_log_page(session, batcher, xid_, kCommitTimestamps, ResourceManager::commit_timestamp);
  FullXid& next = session.next_checkpoint().next_xid;
  next = next.next();
}

void Transaction::lock(Oid database, Oid relation) {
  if (session_.directory().control().wal_level() != WalLevel::minimal)
    batcher_.log(exclusive_lock_record(xid_, database, relation));
}

void Transaction::commit(TransactionEnd end) {
  const datadir::DataDirectory& directory = session_.directory();
  if (directory.control().wal_level() == WalLevel::logical &&
      directory.version().logs_invalidations_for_decoding())
    batcher_.log(transaction_invalidations_record(xid_, end.invalidations));
  end.time = current_timestamp();
  batcher_.log(commit_record(directory.version(), xid_, end));
  batcher_.flush();
  apply_commit(directory, session_.disk(), xid_, end, session_.next_checkpoint());
}

void Transaction::abort(std::vector<RelFileLocator> dropped) {
  const TransactionEnd end{current_timestamp(), std::move(dropped)};
  batcher_.log(abort_record(session_.directory().version(), xid_, end));
  if (end.dropped.empty()) return;
  batcher_.flush();
  session_.storage_manager().drop(end.dropped);
}

void abort_transaction(Session& session, Batcher& batcher, std::vector<RelFileLocator> dropped) {
  const auto abort = [&] { Transaction(session, batcher).abort(std::move(dropped)); };
  session.change_files([&] { batcher.without_checkpoint(abort); });
}

void apply_commit(const datadir::DataDirectory& directory, Disk& disk, Xid xid,
                  const TransactionEnd& end, Checkpoint& checkpoint) {
  edit_log_page(directory, disk, commit_log_of(directory.version()), xid,
                [&](std::byte* page) { store_xid_status(page, xid, XidStatus::committed); });
  if (directory.control().tracks_commit_timestamps()) {
    edit_log_page(directory, disk, kCommitTimestamps, xid, [&](std::byte* page) {
      // The origin that follows the time stays zero, which means this cluster.
      store(page + kCommitTimestamps.index_in_page(xid.value) * kCommitTimestampSize, end.time);
    });
    checkpoint.newest_timestamped_xid = newer(checkpoint.newest_timestamped_xid, xid);
  }
  StorageManager(directory, disk).drop(end.dropped);
}

}  // namespace pgpvac::commit
