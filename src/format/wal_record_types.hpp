// The types of the WAL records that this tool writes or looks for. Those of an index method are
// named in that method's folder.
#pragma once

#include <cstdint>

namespace pgpvac {

// RmgrIds; the numbers follow the order of rmgrlist.h.
enum class ResourceManager : std::uint8_t {
  xlog = 0,               // RM_XLOG_ID
  transaction = 1,        // RM_XACT_ID
  storage = 2,            // RM_SMGR_ID
  commit_log = 3,         // RM_CLOG_ID
  tablespace = 5,         // RM_TBLSPC_ID
  multixact = 6,          // RM_MULTIXACT_ID
  relation_map = 7,       // RM_RELMAP_ID
  standby = 8,            // RM_STANDBY_ID
  heap2 = 9,              // RM_HEAP2_ID
  btree = 11,             // RM_BTREE_ID
  hash = 12,              // RM_HASH_ID
  gin = 13,               // RM_GIN_ID
  gist = 14,              // RM_GIST_ID
  spgist = 16,            // RM_SPGIST_ID
  commit_timestamp = 18,  // RM_COMMIT_TS_ID
  generic = 20,           // RM_GENERIC_ID
};

// xl_rmid and xl_info of XLogRecord, xlogrecord.h
struct RecordType {
  // The high bits of `info` are the resource manager's operation. XLR_RMGR_INFO_MASK
  static constexpr std::uint8_t kOperationMask = 0xF0;
  // One of the low bits: the record changes relation files that it does not list as blocks.
  static constexpr std::uint8_t kChangesRelationFiles = 0x01;  // XLR_SPECIAL_REL_UPDATE

  ResourceManager manager = ResourceManager::xlog;
  std::uint8_t info = 0;

  constexpr RecordType operation() const {
    return {manager, static_cast<std::uint8_t>(info & kOperationMask)};
  }
  friend constexpr bool operator==(RecordType, RecordType) = default;
};

namespace record_type {

// XLOG_CHECKPOINT_SHUTDOWN, pg_control.h
inline constexpr RecordType kShutdownCheckpoint{ResourceManager::xlog, 0x00};
// XLOG_NOOP
inline constexpr RecordType kNoop{ResourceManager::xlog, 0x20};
// XLOG_NEXTOID
inline constexpr RecordType kNextOid{ResourceManager::xlog, 0x30};
// XLOG_SWITCH. The rest of its segment is unused.
inline constexpr RecordType kSwitch{ResourceManager::xlog, 0x40};
// XLOG_PARAMETER_CHANGE
inline constexpr RecordType kParameterChange{ResourceManager::xlog, 0x60};
// XLOG_FPI
inline constexpr RecordType kFullPageImages{ResourceManager::xlog, 0xB0};
// XLOG_CHECKPOINT_REDO, from 17
inline constexpr RecordType kCheckpointRedo{ResourceManager::xlog, 0xE0};

// XLOG_XACT_ABORT with XLOG_XACT_HAS_INFO, xact.h
inline constexpr RecordType kAbortWithInfo{ResourceManager::transaction, 0x20 | 0x80};

// XLOG_XACT_COMMIT with XLOG_XACT_HAS_INFO
inline constexpr RecordType kCommitWithInfo{ResourceManager::transaction, 0x00 | 0x80};
// XLOG_XACT_INVALIDATIONS, from 14
inline constexpr RecordType kTransactionInvalidations{ResourceManager::transaction, 0x60};

// XLOG_RELMAP_UPDATE, relmapper.h
inline constexpr RecordType kRelationMapUpdate{ResourceManager::relation_map, 0x00};

// XLOG_SMGR_CREATE, storage_xlog.h
inline constexpr RecordType kCreateFork{ResourceManager::storage,
                                        0x10 | RecordType::kChangesRelationFiles};
// XLOG_SMGR_TRUNCATE, storage_xlog.h
inline constexpr RecordType kTruncate{ResourceManager::storage,
                                      0x20 | RecordType::kChangesRelationFiles};
// An operation that no major has.
inline constexpr RecordType kUnknownStorageChange{ResourceManager::storage,
                                                  0xF0 | RecordType::kChangesRelationFiles};

// CLOG_ZEROPAGE, clog.h
inline constexpr RecordType kCommitLogZeroPage{ResourceManager::commit_log, 0x00};
// CLOG_TRUNCATE
inline constexpr RecordType kCommitLogTruncate{ResourceManager::commit_log, 0x10};
// COMMIT_TS_ZEROPAGE, commit_ts.h
inline constexpr RecordType kTimestampZeroPage{ResourceManager::commit_timestamp, 0x00};
// COMMIT_TS_TRUNCATE
inline constexpr RecordType kTimestampTruncate{ResourceManager::commit_timestamp, 0x10};
// XLOG_MULTIXACT_TRUNCATE_ID, multixact.h
inline constexpr RecordType kMultiXactTruncate{ResourceManager::multixact, 0x30};

// XLOG_TBLSPC_CREATE, tablespace.h
inline constexpr RecordType kCreateTablespace{ResourceManager::tablespace, 0x00};

// XLOG_STANDBY_LOCK, standbydefs.h
inline constexpr RecordType kStandbyLock{ResourceManager::standby, 0x00};
// XLOG_INVALIDATIONS
inline constexpr RecordType kInvalidations{ResourceManager::standby, 0x20};

// XLOG_HEAP2_CLEAN up to 13, and XLOG_HEAP2_PRUNE from 14 to 16, heapam_xlog.h
inline constexpr RecordType kHeapPrune{ResourceManager::heap2, 0x10};
// XLOG_HEAP2_PRUNE_VACUUM_SCAN, from 17
inline constexpr RecordType kHeapPruneVacuumScan{ResourceManager::heap2, 0x20};

// XLOG_HEAP2_NEW_CID
inline constexpr RecordType kHeapNewCid{ResourceManager::heap2, 0x70};

// XLOG_BTREE_VACUUM, nbtxlog.h
inline constexpr RecordType kBtreeVacuum{ResourceManager::btree, 0xC0};
// XLOG_BTREE_REUSE_PAGE
inline constexpr RecordType kBtreeReusePage{ResourceManager::btree, 0xD0};

// The only record of generic_xlog.h, which has no name for it.
inline constexpr RecordType kGeneric{ResourceManager::generic, 0x00};

}  // namespace record_type
}  // namespace pgpvac
