// The WAL records that this tool writes, apart from the page images that they carry.
//
// A standby replays a plain image without waiting for its readers. So edits that move or remove
// tuples travel in the server's own record types, whose replay takes a cleanup lock and cancels
// the snapshots that could still see the tuples.
#pragma once

#include <array>
#include <cassert>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac {

class ControlFile;

enum class ResourceManager : std::uint8_t {
  xlog = 0,
  transaction = 1,
  storage = 2,
  commit_log = 3,
  tablespace = 5,
  multixact = 6,
  standby = 8,
  heap2 = 9,
  btree = 11,
  hash = 12,
  gin = 13,
  gist = 14,
  spgist = 16,
  commit_timestamp = 18,
  generic = 20,
};

struct RecordType {
  ResourceManager manager = ResourceManager::xlog;
  std::uint8_t info = 0;

  friend constexpr bool operator==(RecordType, RecordType) = default;
};

namespace record_type {
inline constexpr RecordType kShutdownCheckpoint{ResourceManager::xlog, 0x00};
inline constexpr RecordType kNoop{ResourceManager::xlog, 0x20};
inline constexpr RecordType kTruncate{ResourceManager::storage, 0x21};
}  // namespace record_type

// A record's type, transaction and main data.
class WalRecordSpec {
 public:
  WalRecordSpec() = default;
  explicit WalRecordSpec(RecordType type, Xid xid = {}) : type_(type), xid_(xid) {}

  // Appends the fields as they lie in memory, without padding.
  template <typename... Fields>
  WalRecordSpec& add(const Fields&... fields) {
    assert(size_ + (sizeof fields + ...) <= data_.size());
    ((store(data_.data() + size_, fields), size_ += sizeof fields), ...);
    return *this;
  }

  RecordType type() const { return type_; }
  Xid xid() const { return xid_; }
  Bytes main_data() const { return Bytes(data_).first(size_); }

 private:
  RecordType type_;
  Xid xid_;
  std::size_t size_ = 0;
  std::array<std::byte, 88> data_{};  // a checkpoint, the largest
};

// For pages whose change no reader can trip over. Up to kMaxImagesPerRecord, with ids from 0.
WalRecordSpec full_page_images_record();

// Replay locks the pages in the order of their ids, from 0, and releases none before the last is
// restored. So readers see them change at once.
WalRecordSpec locked_images_record();
inline constexpr std::size_t kMaxLockedImages = 4;

// Carries one heap page. Replay cancels snapshots up to `horizon`, if that is valid.
// `decodable` says that logical decoding may read the table.
WalRecordSpec heap_prune_record(const Version& version, Xid horizon, bool decodable);

// Carries no page; replay only cancels snapshots up to `horizon`.
WalRecordSpec conflict_record(const Version& version, RelFileLocator relation, FullXid horizon,
                              bool decodable);

// A truncation needs the table's exclusive lock on standbys, which the abort gives back.
WalRecordSpec exclusive_lock_record(Xid xid, Oid database, Oid relation);
WalRecordSpec truncate_record(RelFileLocator relation, BlockNumber new_end);
WalRecordSpec abort_record(Xid xid, std::int64_t unix_seconds);

struct Truncation {
  RelFileLocator relation;
  BlockNumber new_end;
};
Truncation parse_truncation(Bytes main_data);

// Starts a page of the commit log, or of the commit timestamps.
WalRecordSpec zero_page_record(const Version& version, ResourceManager log, std::uint32_t page);

// Each says that its log is no longer needed before `oldest`, which lies on `page`.
WalRecordSpec commit_log_truncate_record(const Version& version, std::uint32_t page, Xid oldest,
                                         Oid oldest_database);
WalRecordSpec timestamp_truncate_record(const Version& version, std::uint32_t page, Xid oldest);

struct MultiXactSpan {
  MultiXactId first;
  MultiXactId end;
  std::uint32_t first_member = 0;
  std::uint32_t end_member = 0;
};
WalRecordSpec multixact_truncate_record(Oid oldest_database, const MultiXactSpan& removed);

// Makes standbys read a catalog's rows, and the relations they describe, anew.
WalRecordSpec invalidation_record(Oid database, Oid tablespace, Oid catalog);

// The next three tell followers that pages changed without WAL.
//
// Says that wal_level was minimal here. Most standbys stop at it, with a message that explains.
WalRecordSpec minimal_wal_record(const ControlFile& control);
// Says the same to the WAL summarizer alone, which then leaves a gap that no incremental backup
// can span. Only for majors that have one.
WalRecordSpec minimal_redo_point_record();
// A change to relation files, of a kind that does not exist. Every replay and pg_rewind fail on it,
// and logical decoding passes over it.
WalRecordSpec unknown_storage_change_record();

inline constexpr std::size_t kMaxImagesPerRecord = 32;

}  // namespace pgpvac
