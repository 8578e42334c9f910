#include "format/two_phase.hpp"

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"
#include "format/page.hpp"

namespace pgpvac {
namespace {

constexpr std::uint32_t kTwoPhaseMagic = 0x57F94534;  // TWOPHASE_MAGIC, twophase.c
constexpr std::uint32_t kMagicWithoutOrigin = 0x57F94533;
constexpr std::size_t kInvalidationMessageSize = 16;  // sizeof(SharedInvalidationMessage), sinval.h

// TwoPhaseRmgrId, twophase_rmgr.h
enum class RecordKind : std::uint8_t {
  end = 0,             // TWOPHASE_RM_END_ID
  lock = 1,            // TWOPHASE_RM_LOCK_ID
  multixact = 3,       // TWOPHASE_RM_MULTIXACT_ID
  predicate_lock = 4,  // TWOPHASE_RM_PREDICATELOCK_ID
};

Bytes take_padded(ByteReader& reader, std::size_t size) {
  const Bytes part = reader.take(size);
  reader.align(kMaxAlign);
  return part;
}

// TwoPhaseLockRecord, lock.c: a LOCKTAG and a mode.
void read_lock(Bytes record, PreparedTransaction& transaction) {
  constexpr std::uint8_t kOnRelation = 0;  // LOCKTAG_RELATION, lock.h
  ByteReader reader(record, ProblemCode::state_file);
  const auto database = reader.read<Oid>();
  const auto relation = reader.read<Oid>();
  reader.skip(sizeof(std::uint32_t) + sizeof(std::uint16_t));  // locktag_field3 and 4
  const auto type = reader.read<std::uint8_t>();
  reader.skip(sizeof(std::uint8_t));  // locktag_lockmethodid
  const auto mode = reader.read<LockMode>();
  if (type == kOnRelation) transaction.locks.push_back({database, relation, mode});
}

// TwoPhasePredicateRecord, predicate_internals.h
void read_predicate_lock(Bytes record, PreparedTransaction& transaction) {
  constexpr std::uint32_t kAboutTransaction = 0;  // TWOPHASEPREDICATERECORD_XACT
  ByteReader reader(record, ProblemCode::state_file);
  const auto type = reader.read<std::uint32_t>();
  reader.skip(sizeof(Oid));  // the database
  if (type != kAboutTransaction) transaction.predicate_locked.push_back(reader.read<Oid>());
}

// Each record follows a TwoPhaseRecordOnDisk, twophase.c.
void read_records(ByteReader& reader, PreparedTransaction& transaction) {
  while (true) {
    const auto size = reader.read<std::uint32_t>();
    const auto kind = reader.read<RecordKind>();
    if (kind == RecordKind::end) return;
    reader.align(kMaxAlign);
    const Bytes record = take_padded(reader, size);
    if (kind == RecordKind::lock) read_lock(record, transaction);
    if (kind == RecordKind::predicate_lock) read_predicate_lock(record, transaction);
    if (kind == RecordKind::multixact) {
      transaction.oldest_multi = ByteReader(record, ProblemCode::state_file).read<MultiXactId>();
    }
  }
}

// The file has at least four bytes.
bool ends_with_its_crc(Bytes file) {
  constexpr std::size_t kCrcSize = sizeof(std::uint32_t);
  return crc32c(file.first(file.size() - kCrcSize)) ==
         load<std::uint32_t>(file.last(kCrcSize).data());
}

}  // namespace

bool is_two_phase_file_name(std::string_view name) {
  // The name is the XID in hexadecimal, and from 17 it includes the epoch.
  return (name.size() == 2 * sizeof(Xid) || name.size() == 2 * sizeof(FullXid)) &&
         name.find_first_not_of("0123456789ABCDEF") == std::string_view::npos;
}

// The header is an xl_xact_prepare, xact.h.
PreparedTransaction parse_prepared_transaction(Bytes file, const Version& version) {
  ByteReader reader(file, ProblemCode::state_file);
  const bool has_origin = version.two_phase_files_have_origin();
  if (reader.read<std::uint32_t>() != (has_origin ? kTwoPhaseMagic : kMagicWithoutOrigin) ||
      reader.read<std::uint32_t>() != file.size() || !ends_with_its_crc(file)) {
    throw Damage(ProblemCode::state_file, "its magic number, size or checksum is wrong");
  }
  const auto read_count = [&] { return std::size_t{reader.read<std::uint32_t>()}; };
  PreparedTransaction transaction;
  transaction.xid = reader.read<Xid>();
  transaction.database = reader.read<Oid>();
  reader.skip(sizeof(std::int64_t) + sizeof(Oid));  // prepared_at, owner
  const std::size_t subtransactions = read_count();
  const std::size_t statistics = version.two_phase_statistics_bytes();
  const std::array<std::size_t, 2> file_counts = {read_count(),   // ncommitrels
                                                  read_count()};  // nabortrels
  const std::array<std::size_t, 3> ignored_arrays = {
      statistics != 0 ? read_count() * statistics : 0,  // ncommitstats
      statistics != 0 ? read_count() * statistics : 0,  // nabortstats
      read_count() * kInvalidationMessageSize};         // ninvalmsgs
  reader.skip(sizeof(bool));                            // initfileinval
  reader.align(alignof(std::uint16_t));
  const auto name_size = reader.read<std::uint16_t>();
  if (has_origin) reader.skip(sizeof(Lsn) + sizeof(std::int64_t));  // origin_lsn, origin_timestamp

  transaction.name = terminated_text(take_padded(reader, name_size));
  const Bytes xids = take_padded(reader, subtransactions * sizeof(Xid));
  for (std::size_t at = 0; at < xids.size(); at += sizeof(Xid)) {
    transaction.subtransactions.push_back(load<Xid>(&xids[at]));
  }
  for (const std::size_t count : file_counts) {
    const Bytes files = take_padded(reader, count * sizeof(RelFileLocator));
    for (std::size_t at = 0; at < files.size(); at += sizeof(RelFileLocator))
      transaction.files.push_back(load<RelFileLocator>(&files[at]));
  }
  for (const std::size_t size : ignored_arrays) take_padded(reader, size);
  read_records(reader, transaction);
  if (!transaction.xid.normal()) throw Damage(ProblemCode::state_file, "it has no normal XID");
  return transaction;
}

}  // namespace pgpvac
