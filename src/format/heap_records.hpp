// What the server's WAL records say about rows (heapam_xlog.h), and about how their transactions
// ended (xact.h). These layouts are the same in all supported majors.
#pragma once

#include <vector>

#include "format/wal_blocks.hpp"

namespace pgpvac {

// A tuple that a record puts into a page.
struct LoggedTuple {
  OffsetNumber offset = 0;
  std::uint16_t mask2 = 0;  // t_infomask2
  std::uint16_t mask = 0;   // t_infomask
  std::uint8_t header_length = 0;
  Bytes body;  // the null bitmap, its padding, and the values
  // An update within one page leaves out this many bytes at each end of the values. They are those
  // of the old version.
  std::uint16_t prefix = 0;
  std::uint16_t suffix = 0;

  // The whole tuple, as replay would make it. `old_values` matter only with a prefix or a suffix.
  // Throws Damage if they are too short, or if the result is no possible tuple.
  std::vector<std::byte> assemble(BlockNumber block, Xid xmin, Bytes old_values) const;
};

// What one record does to the rows of one page.
struct RowChanges {
  enum class End {
    deleted,
    updated,    // or moved to another partition
    withdrawn,  // by INSERT ... ON CONFLICT, after it had found a conflict
  };

  OffsetNumber ended = 0;  // the row version that the record's transaction ends, if any
  End end = End::deleted;
  // Empty if the block has an image, which shows them.
  std::vector<LoggedTuple> added;
};

// Whether the record is an insert, an update or a delete in a heap.
bool changes_rows(RecordType type);
// `block` is one of the record's. Throws Damage.
RowChanges row_changes(const ParsedRecord& record, const BlockReference& block);

struct TransactionOutcome {
  bool committed = false;
  std::vector<Xid> xids;  // with its subtransactions
};

// Nothing unless the record commits or aborts a transaction. Throws Damage.
std::optional<TransactionOutcome> transaction_outcome(const ParsedRecord& record,
                                                      const Version& version);

}  // namespace pgpvac
