#include "format/wal_record_spec.hpp"

#include "base/byte_reader.hpp"
#include "format/control_file.hpp"

namespace pgpvac {

using std::int32_t;
using std::uint16_t;
using std::uint32_t;
using std::uint8_t;

namespace {

WalRecordSpec log_page_record(const Version& version, RecordType type, uint32_t page) {
  WalRecordSpec form(type);
  return version.log_page_numbers_are_64_bit() ? form.add(std::uint64_t{page}) : form.add(page);
}

}  // namespace

WalRecordSpec full_page_images_record() {
  return WalRecordSpec({ResourceManager::xlog, 0xB0});
}

WalRecordSpec locked_images_record() {
  return WalRecordSpec({ResourceManager::generic, 0x00});
}

WalRecordSpec heap_prune_record(const Version& version, Xid horizon, bool decodable) {
  if (version.has_combined_prune_record()) {
    constexpr uint8_t kCatalog = 2;
    constexpr uint8_t kCleanupLock = 4;
    constexpr uint8_t kHasHorizon = 8;
    const auto flags = static_cast<uint8_t>(kCleanupLock | (decodable ? kCatalog : 0) |
                                            (horizon.valid() ? kHasHorizon : 0));
    WalRecordSpec form({ResourceManager::heap2, 0x20});
    form.add(uint8_t{0}, flags);
    return horizon.valid() ? form.add(horizon) : form;
  }
  WalRecordSpec form({ResourceManager::heap2, 0x10});
  form.add(horizon, uint16_t{0}, uint16_t{0});
  return version.records_flag_catalog_relations() ? form.add(decodable) : form;
}

WalRecordSpec conflict_record(const Version& version, RelFileLocator relation, FullXid horizon,
                              bool decodable) {
  // The btree's "page reused" record does nothing but resolve a conflict.
  WalRecordSpec form({ResourceManager::btree, 0xD0});
  form.add(relation, BlockNumber{0});
  if (!version.btree_deleted_pages_hold_full_xid()) return form.add(horizon.xid());
  form.add(horizon);
  return version.records_flag_catalog_relations() ? form.add(decodable) : form;
}

WalRecordSpec exclusive_lock_record(Xid xid, Oid database, Oid relation) {
  return WalRecordSpec({ResourceManager::standby, 0x00}, xid)
      .add(int32_t{1}, xid, database, relation);
}

WalRecordSpec truncate_record(RelFileLocator relation, BlockNumber new_end) {
  constexpr int32_t kHeapAndBothMaps = 7;
  return WalRecordSpec(record_type::kTruncate).add(new_end, relation, kHeapAndBothMaps);
}

Truncation parse_truncation(Bytes main_data) {
  ByteReader reader(main_data, ProblemCode::state_file);
  const auto new_end = reader.read<BlockNumber>();
  return {reader.read<RelFileLocator>(), new_end};
}

WalRecordSpec abort_record(Xid xid, std::int64_t unix_seconds) {
  constexpr std::int64_t kYear2000 = 946684800;
  constexpr uint32_t kHeldExclusiveLocks = 0x40;
  return WalRecordSpec({ResourceManager::transaction, 0xA0}, xid)
      .add((unix_seconds - kYear2000) * 1'000'000, kHeldExclusiveLocks);
}

WalRecordSpec zero_page_record(const Version& version, ResourceManager log, uint32_t page) {
  return log_page_record(version, {log, 0x00}, page);
}

WalRecordSpec commit_log_truncate_record(const Version& version, uint32_t page, Xid oldest,
                                         Oid oldest_database) {
  return log_page_record(version, {ResourceManager::commit_log, 0x10}, page)
      .add(oldest, oldest_database);
}

WalRecordSpec timestamp_truncate_record(const Version& version, uint32_t page, Xid oldest) {
  return log_page_record(version, {ResourceManager::commit_timestamp, 0x10}, page).add(oldest);
}

WalRecordSpec multixact_truncate_record(Oid oldest_database, const MultiXactSpan& removed) {
  return WalRecordSpec({ResourceManager::multixact, 0x30}).add(oldest_database, removed);
}

WalRecordSpec minimal_wal_record(const ControlFile& control) {
  return WalRecordSpec({ResourceManager::xlog, 0x60})
      .add(control.capacities(), WalLevel::minimal, control.logs_hints(),
           control.tracks_commit_timestamps(), uint16_t{0});
}

WalRecordSpec minimal_redo_point_record() {
  constexpr uint8_t kCheckpointRedo = 0xE0;  // XLOG_CHECKPOINT_REDO
  return WalRecordSpec({ResourceManager::xlog, kCheckpointRedo}).add(WalLevel::minimal);
}

WalRecordSpec unknown_storage_change_record() {
  constexpr uint8_t kUnusedOperation = 0xF0;
  constexpr uint8_t kChangesRelationFiles = 0x01;  // XLR_SPECIAL_REL_UPDATE
  // The text is for whoever looks at the record's bytes to learn why replay failed.
  constexpr auto kReason = std::to_array("pgpvac-offline --no-wal ran here");
  return WalRecordSpec({ResourceManager::storage, kUnusedOperation | kChangesRelationFiles})
      .add(kReason);
}

WalRecordSpec invalidation_record(Oid database, Oid tablespace, Oid catalog) {
  // A message has 16 bytes: its kind in the first, then a database and an object.
  constexpr uint32_t kWholeCatalog = 0xFF;
  constexpr uint32_t kRelationCache = 0xFE;
  constexpr Oid kEveryRelation{0};
  constexpr uint32_t kRemoveInitFile = 1;
  return WalRecordSpec({ResourceManager::standby, 0x20})
      .add(database, tablespace, kRemoveInitFile, int32_t{2})
      .add(kWholeCatalog, database, catalog, uint32_t{0})
      .add(kRelationCache, database, kEveryRelation, uint32_t{0});
}

}  // namespace pgpvac
