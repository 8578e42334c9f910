// The WAL records that this tool writes, apart from the page images that they carry.
//
// A standby replays a plain image without waiting for its readers. So edits that move or remove
// tuples travel in the server's own record types, whose replay takes a cleanup lock and cancels
// the snapshots that could still see the tuples.
#pragma once

#include <array>
#include <cassert>

#include <optional>
#include <string>
#include <vector>
#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"
#include "format/wal_record_types.hpp"

namespace pgpvac {

class ControlFile;
struct Checkpoint;

// A record's type, transaction and main data.
class WalRecordSpec {
 public:
  static constexpr std::size_t kMaxMainData = 88;  // a checkpoint is the largest

  WalRecordSpec() = default;
  explicit WalRecordSpec(RecordType type, Xid xid = {}) : type_(type), xid_(xid) {}

  // For main data of any length, which must outlive this object and its copies.
  WalRecordSpec(RecordType type, Xid xid, Bytes main_data)
      : type_(type), xid_(xid), size_(main_data.size()), borrowed_(main_data.data()) {}

  // Appends the fields as they lie in memory, without padding.
  template <typename... Fields>
  WalRecordSpec& add(const Fields&... fields) {
    assert(size_ + (sizeof fields + ...) <= data_.size());
    ((store(data_.data() + size_, fields), size_ += sizeof fields), ...);
    return *this;
  }

  WalRecordSpec& add_bytes(Bytes bytes) {
    assert(size_ + bytes.size() <= data_.size());
    std::memcpy(data_.data() + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
    return *this;
  }

  RecordType type() const { return type_; }
  Xid xid() const { return xid_; }
  Bytes main_data() const { return {borrowed_ != nullptr ? borrowed_ : data_.data(), size_}; }

 private:
  RecordType type_;
  Xid xid_;
  std::size_t size_ = 0;
  const std::byte* borrowed_ = nullptr;
  std::array<std::byte, kMaxMainData> data_{};
};

// A record without pages whose main data may be too long for a WalRecordSpec.
struct LongRecord {
  RecordType type;
  Xid xid;
  std::vector<std::byte> main_data;
};

// The fields that Checkpoint lacks are those of the control file's checkpoint.
WalRecordSpec shutdown_checkpoint_record(const ControlFile& control, const Checkpoint& checkpoint);

// For changes that cannot disturb a reader on a standby. It carries up to most_full_page_images()
// pages, with block ids from 0. Before 12, replay holds the locks on all of them at once, so they
// must come in an order in which readers take such locks.
WalRecordSpec full_page_images_record(Xid xid = {});

// The same for a page of a file that no catalog names yet. The server ignores the mark that tells
// the two apart. This tool's replay passes over such a record, because the run syncs these files
// before it makes use of them.
WalRecordSpec new_file_image_record();
bool is_new_file_image(RecordType type, Bytes main_data);

// Replay locks the pages in the order of their ids, from 0, and releases none before the last is
// restored. So readers see them change at once.
WalRecordSpec locked_images_record();
inline constexpr std::size_t kMaxLockedImages = 4;  // MAX_GENERIC_XLOG_PAGES, generic_xlog.h

// Carries one index page. Replay takes a cleanup lock, and so waits for the scans that pin the
// page.
WalRecordSpec cleanup_locked_image_record();

// Carries one heap page. Replay cancels snapshots up to `horizon`, if that is valid.
// `decodable` says that logical decoding may read the table.
WalRecordSpec heap_prune_record(const Version& version, Xid horizon, bool decodable);

// Carries no page; replay only cancels snapshots up to `horizon`.
WalRecordSpec conflict_record(const Version& version, RelFileLocator relation, FullXid horizon,
                              bool decodable);

// A standby must hold the table's exclusive lock while it replays a truncation. The lock belongs to
// a transaction, and that transaction's abort record releases it.
WalRecordSpec exclusive_lock_record(Xid xid, Oid database, Oid relation);
WalRecordSpec truncate_record(RelFileLocator relation, BlockNumber new_end);

struct Truncation {
  RelFileLocator relation;
  BlockNumber new_end;
};
Truncation parse_truncation(Bytes main_data);

// What a record of the type kCreateTablespace says.
struct TablespaceLocation {
  Oid tablespace;
  std::string location;
};
// Nothing if the data is too short.
std::optional<TablespaceLocation> parse_tablespace_creation(Bytes main_data);

// Starts a page of the commit log, or of the commit timestamps.
WalRecordSpec zero_page_record(const Version& version, ResourceManager log, std::uint64_t page);

// Each says that its log is no longer needed before `oldest`, which lies on `page`. They are
// for a major with Version::log_truncations_name_oldest_xid().
WalRecordSpec commit_log_truncate_record(const Version& version, std::uint64_t page, Xid oldest,
                                         Oid oldest_database);
WalRecordSpec timestamp_truncate_record(const Version& version, std::uint64_t page, Xid oldest);

// The multixacts from `first` up to, not including, `end`, and where the members of those two
// start.
struct MultiXactRange {
  MultiXactId first;
  MultiXactId end;
  MultiXactOffset first_offset;
  MultiXactOffset end_offset;
};
WalRecordSpec multixact_truncate_record(const Version& version, Oid oldest_database,
                                        const MultiXactRange& removed);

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

inline constexpr std::size_t kMaxImagesPerRecord = 32;  // XLR_MAX_BLOCK_ID, xlogrecord.h
constexpr std::size_t most_full_page_images(const Version& version) {
  return version.restores_all_full_page_images() ? kMaxImagesPerRecord : kMaxLockedImages;
}

}  // namespace pgpvac
