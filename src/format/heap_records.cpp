#include "format/heap_records.hpp"

#include "base/byte_reader.hpp"
#include "format/heap_tuple.hpp"

namespace pgpvac {
namespace {

namespace heap_xlog {

constexpr ResourceManager kManager{10};           // RM_HEAP_ID, rmgrlist.h
constexpr std::uint8_t kOperation = 0x70;         // XLOG_HEAP_OPMASK
constexpr std::uint8_t kInitialisesPage = 0x80;   // XLOG_HEAP_INIT_PAGE
constexpr std::uint8_t kInsert = 0x00;            // XLOG_HEAP_INSERT
constexpr std::uint8_t kDelete = 0x10;            // XLOG_HEAP_DELETE
constexpr std::uint8_t kUpdate = 0x20;            // XLOG_HEAP_UPDATE
constexpr std::uint8_t kHotUpdate = 0x40;         // XLOG_HEAP_HOT_UPDATE
constexpr std::uint8_t kMultiInsert = 0x50;       // XLOG_HEAP2_MULTI_INSERT, of RM_HEAP2_ID
constexpr std::uint8_t kIsSuper = 1 << 3;         // XLH_DELETE_IS_SUPER
constexpr std::uint8_t kMovesPartition = 1 << 4;  // XLH_DELETE_IS_PARTITION_MOVE
constexpr std::uint8_t kPrefixFromOld = 1 << 5;   // XLH_UPDATE_PREFIX_FROM_OLD
constexpr std::uint8_t kSuffixFromOld = 1 << 6;   // XLH_UPDATE_SUFFIX_FROM_OLD

}  // namespace heap_xlog

namespace xact_xlog {

constexpr std::uint8_t kOperation = 0x70;            // XLOG_XACT_OPMASK
constexpr std::uint8_t kHasInfo = 0x80;              // XLOG_XACT_HAS_INFO
constexpr std::uint8_t kCommit = 0x00;               // XLOG_XACT_COMMIT
constexpr std::uint8_t kAbort = 0x20;                // XLOG_XACT_ABORT
constexpr std::uint8_t kCommitPrepared = 0x30;       // XLOG_XACT_COMMIT_PREPARED
constexpr std::uint8_t kAbortPrepared = 0x40;        // XLOG_XACT_ABORT_PREPARED
constexpr std::uint32_t kDatabase = 1U << 0;         // XACT_XINFO_HAS_DBINFO
constexpr std::uint32_t kSubtransactions = 1U << 1;  // XACT_XINFO_HAS_SUBXACTS
constexpr std::uint32_t kFiles = 1U << 2;            // XACT_XINFO_HAS_RELFILELOCATORS
constexpr std::uint32_t kInvalidations = 1U << 3;    // XACT_XINFO_HAS_INVALS
constexpr std::uint32_t kTwoPhase = 1U << 4;         // XACT_XINFO_HAS_TWOPHASE
constexpr std::uint32_t kStatistics = 1U << 8;       // XACT_XINFO_HAS_DROPPED_STATS, from 15
constexpr std::size_t kInvalidationSize = 16;        // sizeof(SharedInvalidationMessage), sinval.h

}  // namespace xact_xlog

Damage impossible_row_record() {
  return {ProblemCode::tuple_header, "a WAL record describes a row that cannot be"};
}

OffsetNumber read_heap_offset(ByteReader& reader) {
  const auto offset = reader.read<OffsetNumber>();
  if (offset == 0 || offset > kMaxHeapOffset) throw impossible_row_record();
  return offset;
}

// xl_heap_header, which is also the end of xl_multi_insert_tuple.
void read_logged_header(ByteReader& data, LoggedTuple& tuple) {
  tuple.mask2 = data.read<std::uint16_t>();
  tuple.mask = data.read<std::uint16_t>();
  tuple.header_length = data.read<std::uint8_t>();
}

// The block's data is one tuple. `flags` are those of an update.
LoggedTuple read_logged_tuple(ByteReader& data, OffsetNumber offset, std::uint8_t flags) {
  LoggedTuple tuple{.offset = offset};
  if ((flags & heap_xlog::kPrefixFromOld) != 0) tuple.prefix = data.read<std::uint16_t>();
  if ((flags & heap_xlog::kSuffixFromOld) != 0) tuple.suffix = data.read<std::uint16_t>();
  read_logged_header(data, tuple);
  tuple.body = data.rest();
  return tuple;
}

// xl_heap_multi_insert. On a new page it lists no offsets, as they count from 1.
std::vector<LoggedTuple> read_multi_insert(ByteReader& main, ByteReader& data, bool new_page) {
  main.skip(sizeof(std::uint16_t));  // flags, and padding
  const auto count = main.read<std::uint16_t>();
  if (count > kMaxHeapOffset) throw impossible_row_record();
  std::vector<LoggedTuple> tuples(count);
  OffsetNumber next = 1;
  for (LoggedTuple& tuple : tuples) {
    tuple.offset = new_page ? next++ : read_heap_offset(main);
    data.align(alignof(std::uint16_t));
    const auto size = data.read<std::uint16_t>();
    read_logged_header(data, tuple);
    tuple.body = data.take(size);
  }
  return tuples;
}

// xl_heap_delete and xl_heap_update start alike. Returns the flags.
std::uint8_t read_ended_row(ByteReader& main, RowChanges& changes) {
  main.skip(sizeof(Xid));  // xmax, which may be a multixact; the record's own XID never is
  changes.ended = read_heap_offset(main);
  main.skip(sizeof(std::uint8_t));  // infobits_set
  return main.read<std::uint8_t>();
}

// Block 0 is the new version's page. Block 1 is the old version's, if that is another.
RowChanges read_update(const ParsedRecord& record, const BlockReference& block, ByteReader& main,
                       ByteReader& data) {
  RowChanges changes{.end = RowChanges::End::updated};
  const std::uint8_t flags = read_ended_row(main, changes);
  if (block.id != 0) return changes;
  if (record.blocks.size() > 1 && record.blocks[1].id == 1) changes.ended = 0;
  main.skip(sizeof(Xid));  // new_xmax
  if (!block.image) changes.added.push_back(read_logged_tuple(data, read_heap_offset(main), flags));
  return changes;
}

}  // namespace

std::vector<std::byte> LoggedTuple::assemble(BlockNumber block, Xid xmin, Bytes old_values) const {
  if (header_length < kMinTupleSize || header_length > tuple_field::kNullBitmap + body.size() ||
      std::size_t{prefix} + suffix > old_values.size())
    throw impossible_row_record();
  std::array<std::byte, tuple_field::kNullBitmap> header{};
  store(&header[tuple_field::kXmin], xmin);
  TupleHeader{.mask2 = mask2, .mask = mask}.without_xmax().write(header.data());
  store_tid(&header[tuple_field::kCtid], {block, offset});
  store(&header[tuple_field::kHeaderLength], header_length);
  const std::size_t bitmap = header_length - header.size();
  std::vector<std::byte> tuple =
      joined(std::array{Bytes(header), body.first(bitmap), old_values.first(prefix),
                        body.subspan(bitmap), old_values.last(suffix)});
  if (tuple.size() > kPageSize - line_pointer_position(2) - sizeof(LinePointer) ||
      !is_possible_tuple(tuple))
    throw impossible_row_record();
  return tuple;
}

bool changes_rows(RecordType type) {
  const std::uint8_t operation = type.info & heap_xlog::kOperation;
  if (type.manager == ResourceManager::heap2) return operation == heap_xlog::kMultiInsert;
  return type.manager == heap_xlog::kManager &&
         (operation == heap_xlog::kInsert || operation == heap_xlog::kDelete ||
          operation == heap_xlog::kUpdate || operation == heap_xlog::kHotUpdate);
}

RowChanges row_changes(const ParsedRecord& record, const BlockReference& block) {
  RowChanges changes;
  if (!changes_rows(record.type)) return changes;
  ByteReader main(record.main_data, ProblemCode::tuple_header);
  ByteReader data(block.data, ProblemCode::tuple_header);
  switch (record.type.info & heap_xlog::kOperation) {
    case heap_xlog::kInsert:  // xl_heap_insert
      if (!block.image) changes.added.push_back(read_logged_tuple(data, read_heap_offset(main), 0));
      return changes;
    case heap_xlog::kMultiInsert:
      if (block.image) return changes;
      changes.added =
          read_multi_insert(main, data, (record.type.info & heap_xlog::kInitialisesPage) != 0);
      return changes;
    case heap_xlog::kDelete: {
      const std::uint8_t flags = read_ended_row(main, changes);
      if ((flags & heap_xlog::kMovesPartition) != 0) changes.end = RowChanges::End::updated;
      if ((flags & heap_xlog::kIsSuper) != 0) changes.end = RowChanges::End::withdrawn;
      return changes;
    }
    default:
      return read_update(record, block, main, data);
  }
}

// xl_xact_commit and xl_xact_abort: a time, and then the parts that xl_xact_xinfo announces.
std::optional<TransactionOutcome> transaction_outcome(const ParsedRecord& record,
                                                      const Version& version) {
  if (record.type.manager != ResourceManager::transaction) return std::nullopt;
  const std::uint8_t operation = record.type.info & xact_xlog::kOperation;
  TransactionOutcome outcome{.committed = operation == xact_xlog::kCommit ||
                                          operation == xact_xlog::kCommitPrepared};
  if (!outcome.committed && operation != xact_xlog::kAbort &&
      operation != xact_xlog::kAbortPrepared)
    return std::nullopt;

  ByteReader main(record.main_data, ProblemCode::state_file);
  main.skip(sizeof(std::int64_t));
  const std::uint32_t parts =
      (record.type.info & xact_xlog::kHasInfo) != 0 ? main.read<std::uint32_t>() : 0;
  const auto skip_array = [&](std::uint32_t part, std::size_t element_size) {
    if ((parts & part) != 0) main.skip(main.read<std::uint32_t>() * element_size);
  };
  if ((parts & xact_xlog::kDatabase) != 0) main.skip(2 * sizeof(Oid));
  if ((parts & xact_xlog::kSubtransactions) != 0) outcome.xids = main.read_counted<Xid>();
  skip_array(xact_xlog::kFiles, sizeof(RelFileLocator));
  skip_array(xact_xlog::kStatistics, version.two_phase_statistics_bytes());
  skip_array(xact_xlog::kInvalidations, xact_xlog::kInvalidationSize);
  outcome.xids.push_back((parts & xact_xlog::kTwoPhase) != 0 ? main.read<Xid>() : record.xid);
  return outcome;
}

}  // namespace pgpvac
