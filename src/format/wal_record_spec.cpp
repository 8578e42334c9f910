#include "format/wal_record_spec.hpp"

#include <vector>

#include "base/byte_reader.hpp"
#include "format/control_file.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac {

using std::int32_t;
using std::uint16_t;
using std::uint32_t;
using std::uint8_t;

namespace {

WalRecordSpec slru_page_record(const Version& version, RecordType type, std::uint64_t page) {
  WalRecordSpec spec(type);
  return version.log_page_numbers_are_64_bit() ? spec.add(page)
                                               : spec.add(static_cast<uint32_t>(page));
}

}  // namespace

WalRecordSpec shutdown_checkpoint_record(const ControlFile& control, const Checkpoint& checkpoint) {
  const Bytes original = control.checkpoint_bytes();
  std::vector<std::byte> bytes(original.begin(), original.end());
  encode_checkpoint(checkpoint, bytes, control.version());
  return WalRecordSpec(record_type::kShutdownCheckpoint).add_bytes(bytes);
}

WalRecordSpec full_page_images_record(Xid xid) {
  return WalRecordSpec(record_type::kFullPageImages, xid);
}

WalRecordSpec new_file_image_record() {
  return full_page_images_record().add('n');
}

bool is_new_file_image(RecordType type, Bytes main_data) {
  return type == record_type::kFullPageImages && !main_data.empty();
}

WalRecordSpec locked_images_record() {
  return WalRecordSpec(record_type::kGeneric);
}

// xl_btree_vacuum, nbtxlog.h, with a page image in place of the lists of offsets. Replay then looks
// at nothing that is particular to a btree. Before 13 the same four bytes are lastBlockVacuumed,
// which replay ignores.
WalRecordSpec cleanup_locked_image_record() {
  constexpr uint16_t kDeleted = 0;  // ndeleted
  constexpr uint16_t kUpdated = 0;  // nupdated
  return WalRecordSpec(record_type::kBtreeVacuum).add(kDeleted, kUpdated);
}

// xl_heap_prune, heapam_xlog.h. It lists no line pointers, because the page image has the result.
WalRecordSpec heap_prune_record(const Version& version, Xid horizon, bool decodable) {
  if (version.has_combined_prune_record()) {
    constexpr uint8_t kReason = 0;       // replay takes the reason from the record's type
    constexpr uint8_t kCatalog = 2;      // XLHP_IS_CATALOG_REL
    constexpr uint8_t kCleanupLock = 4;  // XLHP_CLEANUP_LOCK
    constexpr uint8_t kHasHorizon = 8;   // XLHP_HAS_CONFLICT_HORIZON
    const auto flags = static_cast<uint8_t>(kCleanupLock | (decodable ? kCatalog : 0) |
                                            (horizon.valid() ? kHasHorizon : 0));
    WalRecordSpec spec(record_type::kHeapPruneVacuumScan);
    spec.add(kReason, flags);
    return horizon.valid() ? spec.add(horizon) : spec;
  }
  constexpr uint16_t kRedirected = 0;  // nredirected
  constexpr uint16_t kDead = 0;        // ndead
  WalRecordSpec spec(record_type::kHeapPrune);
  spec.add(horizon, kRedirected, kDead);
  return version.records_flag_catalog_relations() ? spec.add(decodable) : spec;
}

// xl_btree_reuse_page, nbtxlog.h. Its replay does nothing but resolve a conflict, so it serves for
// any relation, and the block number does not matter.
WalRecordSpec conflict_record(const Version& version, RelFileLocator relation, FullXid horizon,
                              bool decodable) {
  WalRecordSpec spec(record_type::kBtreeReusePage);
  spec.add(relation, BlockNumber{0});
  if (!version.btree_deleted_pages_hold_full_xid()) return spec.add(horizon.xid());
  spec.add(horizon);
  return version.records_flag_catalog_relations() ? spec.add(decodable) : spec;
}

// xl_standby_locks, standbydefs.h
WalRecordSpec exclusive_lock_record(Xid xid, Oid database, Oid relation) {
  constexpr int32_t kLockCount = 1;
  return WalRecordSpec(record_type::kStandbyLock, xid).add(kLockCount, xid, database, relation);
}

// xl_smgr_truncate, storage_xlog.h
WalRecordSpec truncate_record(RelFileLocator relation, BlockNumber new_end) {
  constexpr int32_t kHeapAndBothMaps = 7;  // SMGR_TRUNCATE_ALL
  return WalRecordSpec(record_type::kTruncate).add(new_end, relation, kHeapAndBothMaps);
}

Truncation parse_truncation(Bytes main_data) {
  ByteReader reader(main_data, ProblemCode::state_file);
  const auto new_end = reader.read<BlockNumber>();
  return {reader.read<RelFileLocator>(), new_end};
}

// xl_tblspc_create_rec, tablespace.h
std::optional<TablespaceLocation> parse_tablespace_creation(Bytes main_data) {
  if (main_data.size() <= sizeof(Oid)) return std::nullopt;
  return TablespaceLocation{load<Oid>(main_data.data()),
                            std::string(terminated_text(main_data.subspan(sizeof(Oid))))};
}

WalRecordSpec zero_page_record(const Version& version, ResourceManager log, std::uint64_t page) {
  assert(log == ResourceManager::commit_log || log == ResourceManager::commit_timestamp);
  const RecordType type = log == ResourceManager::commit_log ? record_type::kCommitLogZeroPage
                                                             : record_type::kTimestampZeroPage;
  return slru_page_record(version, type, page);
}

// xl_clog_truncate, clog.h
WalRecordSpec commit_log_truncate_record(const Version& version, std::uint64_t page, Xid oldest,
                                         Oid oldest_database) {
  return slru_page_record(version, record_type::kCommitLogTruncate, page)
      .add(oldest, oldest_database);
}

// xl_commit_ts_truncate, commit_ts.h
WalRecordSpec timestamp_truncate_record(const Version& version, std::uint64_t page, Xid oldest) {
  return slru_page_record(version, record_type::kTimestampTruncate, page).add(oldest);
}

// xl_multixact_truncate, multixact.h. This is its layout in the majors with 32-bit offsets.
WalRecordSpec multixact_truncate_record(const Version& /*version*/, Oid oldest_database,
                                        const MultiXactRange& removed) {
  static_assert(Version{.major = kNewestMajor}.multixact_offset_bytes() == sizeof(uint32_t),
                "add the layout of the majors with 64-bit offsets");
  return WalRecordSpec(record_type::kMultiXactTruncate)
      .add(oldest_database, removed.first, removed.end,
           static_cast<uint32_t>(removed.first_offset.value),
           static_cast<uint32_t>(removed.end_offset.value));
}

// xl_parameter_change, xlog_internal.h
WalRecordSpec minimal_wal_record(const ControlFile& control) {
  constexpr uint16_t kPadding = 0;
  WalRecordSpec spec(record_type::kParameterChange);
  for (const StandbyLimit& limit : control.standby_limits()) spec.add(limit.value);
  return spec.add(WalLevel::minimal, control.logs_hints(), control.tracks_commit_timestamps(),
                  kPadding);
}

WalRecordSpec minimal_redo_point_record() {
  return WalRecordSpec(record_type::kCheckpointRedo).add(WalLevel::minimal);
}

WalRecordSpec unknown_storage_change_record() {
  // The text is for whoever looks at the record's bytes to learn why replay failed.
  constexpr auto kReason = std::to_array("pgpvac-offline --no-wal ran here");
  return WalRecordSpec(record_type::kUnknownStorageChange).add(kReason);
}

}  // namespace pgpvac
