#include "format/transaction_records.hpp"

#include <chrono>

#include "base/byte_reader.hpp"
#include "base/byte_writer.hpp"
#include "format/page.hpp"

namespace pgpvac {
namespace {

// xl_xact_xinfo says which parts follow the time, xact.h.
constexpr std::uint32_t kHasDatabase = 1U << 0;         // XACT_XINFO_HAS_DBINFO
constexpr std::uint32_t kHasDroppedFiles = 1U << 2;     // XACT_XINFO_HAS_RELFILELOCATORS
constexpr std::uint32_t kHasInvalidations = 1U << 3;    // XACT_XINFO_HAS_INVALS
constexpr std::uint32_t kHeldExclusiveLocks = 1U << 6;  // XACT_XINFO_HAS_AE_LOCKS; 9.6 ignores it
constexpr std::uint32_t kRemovesInitFile = 1U << 30;    // XACT_COMPLETION_UPDATE_RELCACHE_FILE

// xl_xact_commit and xl_xact_abort, xact.h
LongRecord end_record(const Version& version, RecordType type, Xid xid, const TransactionEnd& end) {
  const bool has_database = end.database.valid();
  const bool drops = !end.dropped.empty();
  const bool invalidates = !end.invalidations.empty();
  if (drops && version.flags_transactions_that_drop_files())
    type.info |= RecordType::kChangesRelationFiles;
  LongRecord record{type, xid};
  append(record.main_data, end.time,
         kHeldExclusiveLocks | (has_database ? kHasDatabase : 0) | (drops ? kHasDroppedFiles : 0) |
             (invalidates ? kHasInvalidations : 0) |
             (end.changes_system_catalogs ? kRemovesInitFile : 0));
  if (has_database) append(record.main_data, end.database, end.database_tablespace);
  if (drops) append_counted<RelFileLocator>(record.main_data, end.dropped);
  if (invalidates) append_counted<Invalidation>(record.main_data, end.invalidations);
  return record;
}

}  // namespace

Invalidation Invalidation::all_rows_of(Oid database, Oid catalog) {
  constexpr std::uint32_t kWholeCatalog = 0xFF;  // SHAREDINVALCATALOG_ID, which is -1
  return {kWholeCatalog, database, catalog};
}

Invalidation Invalidation::description_of(Oid database, Oid relation) {
  constexpr std::uint32_t kRelationCache = 0xFE;  // SHAREDINVALRELCACHE_ID, which is -2
  return {kRelationCache, database, relation};
}

// xl_invalidations, standbydefs.h
WalRecordSpec invalidation_record(Oid database, Oid tablespace, Oid catalog, Oid relation) {
  constexpr std::uint32_t kRemoveInitFile = 1;  // relcacheInitFileInval, with its padding
  constexpr std::int32_t kMessageCount = 2;
  return WalRecordSpec(record_type::kInvalidations)
      .add(database, tablespace, kRemoveInitFile, kMessageCount)
      .add(Invalidation::all_rows_of(database, catalog),
           Invalidation::description_of(database, relation));
}

Timestamp current_timestamp() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now() - sys_days(2000y / January / 1)).count();
}

LongRecord commit_record(const Version& version, Xid xid, const TransactionEnd& end) {
  return end_record(version, record_type::kCommitWithInfo, xid, end);
}

LongRecord abort_record(const Version& version, Xid xid, const TransactionEnd& end) {
  return end_record(version, record_type::kAbortWithInfo, xid, {end.time, end.dropped});
}

TransactionEnd parse_transaction_end(Bytes main_data) {
  ByteReader reader(main_data, ProblemCode::state_file);
  TransactionEnd end{reader.read<Timestamp>()};
  const auto parts = reader.read<std::uint32_t>();
  if ((parts & kHasDatabase) != 0) reader.skip(2 * sizeof(Oid));
  if ((parts & kHasDroppedFiles) != 0) end.dropped = reader.read_counted<RelFileLocator>();
  return end;
}

// xl_xact_invals, xact.h
LongRecord transaction_invalidations_record(Xid xid, std::span<const Invalidation> invalidations) {
  LongRecord record{record_type::kTransactionInvalidations, xid};
  append_counted(record.main_data, invalidations);
  return record;
}

// xl_heap_new_cid, heapam_xlog.h
WalRecordSpec new_cid_record(Xid xid, RelFileLocator catalog, Tid row, RowChange change) {
  constexpr std::uint32_t kFirstCommand = 0;        // FirstCommandId, c.h
  constexpr std::uint32_t kNoCommand = UINT32_MAX;  // InvalidCommandId
  const std::uint32_t cmin = change == RowChange::inserted ? kFirstCommand : kNoCommand;
  const std::uint32_t cmax = change == RowChange::deleted ? kFirstCommand : kNoCommand;
  std::array<std::byte, kTidSize> tid;
  store_tid(tid.data(), row);
  return WalRecordSpec(record_type::kHeapNewCid, xid)
      .add(xid, cmin, cmax, kNoCommand, catalog, tid);
}

WalRecordSpec next_oid_record(Oid next) {
  return WalRecordSpec(record_type::kNextOid).add(next);
}

// xl_smgr_create, storage_xlog.h
WalRecordSpec create_fork_record(const NewFork& fork) {
  return WalRecordSpec(record_type::kCreateFork)
      .add(fork.relation, static_cast<std::int32_t>(fork.fork));
}

// xl_relmap_update, relmapper.h
LongRecord relation_map_record(Xid xid, const RelationMapUpdate& update) {
  LongRecord record{record_type::kRelationMapUpdate, xid};
  append(record.main_data, update.database, update.tablespace);
  append_counted<std::byte>(record.main_data, update.file);
  return record;
}

RelationMapUpdate parse_relation_map_update(Bytes main_data) {
  ByteReader reader(main_data, ProblemCode::state_file);
  return {reader.read<Oid>(), reader.read<Oid>(), reader.read_counted<std::byte>()};
}

}  // namespace pgpvac
