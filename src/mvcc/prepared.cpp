#include "mvcc/prepared.hpp"

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"
#include "format/page.hpp"

namespace pgpvac::mvcc {
namespace {

Bytes take_padded(ByteReader& reader, std::size_t size) {
  const Bytes part = reader.take(size);
  reader.align(kMaxAlign);
  return part;
}

void read_lock(Bytes record, PreparedTransaction& transaction) {
  ByteReader reader(record, ProblemCode::state_file);
  const auto database = reader.read<Oid>();
  const auto relation = reader.read<Oid>();
  reader.skip(6);
  const bool on_relation = reader.read<std::uint8_t>() == 0;
  reader.skip(1);
  const auto mode = reader.read<LockMode>();
  if (on_relation) transaction.locks.push_back({database, relation, mode});
}

void read_predicate_lock(Bytes record, PreparedTransaction& transaction) {
  ByteReader reader(record, ProblemCode::state_file);
  const bool describes_transaction = reader.read<std::uint32_t>() == 0;
  reader.skip(sizeof(Oid));  // the database
  if (!describes_transaction) transaction.predicate_locked.push_back(reader.read<Oid>());
}

void read_records(ByteReader& reader, PreparedTransaction& transaction) {
  constexpr std::uint8_t kEnd = 0;
  constexpr std::uint8_t kLock = 1;
  constexpr std::uint8_t kMultiXact = 3;
  constexpr std::uint8_t kPredicateLock = 4;
  while (true) {
    const auto size = reader.read<std::uint32_t>();
    const auto kind = reader.read<std::uint8_t>();
    if (kind == kEnd) return;
    reader.align(kMaxAlign);
    const Bytes record = take_padded(reader, size);
    if (kind == kLock) read_lock(record, transaction);
    if (kind == kPredicateLock) read_predicate_lock(record, transaction);
    if (kind == kMultiXact) {
      transaction.oldest_multi = ByteReader(record, ProblemCode::state_file).read<MultiXactId>();
    }
  }
}

}  // namespace

PreparedTransaction parse_prepared_transaction(Bytes file, const Version& version) {
  constexpr std::uint32_t kMagic = 0x57F94534;
  ByteReader reader(file, ProblemCode::state_file);
  if (reader.read<std::uint32_t>() != kMagic || reader.read<std::uint32_t>() != file.size() ||
      crc32c(file.first(file.size() - 4)) != load<std::uint32_t>(file.last(4).data())) {
    throw Damage(ProblemCode::state_file, "its magic number, size or checksum is wrong");
  }
  const auto count = [&] { return std::size_t{reader.read<std::uint32_t>()}; };
  PreparedTransaction transaction;
  transaction.xid = reader.read<Xid>();
  transaction.database = reader.read<Oid>();
  reader.skip(12);  // time and owner
  const std::size_t subtransactions = count();
  const std::size_t statistics = version.two_phase_statistics_bytes();
  const std::array<std::size_t, 5> ignored_bytes = {
      count() * sizeof(RelFileLocator), count() * sizeof(RelFileLocator),
      statistics != 0 ? count() * statistics : 0, statistics != 0 ? count() * statistics : 0,
      count() * 16};
  reader.skip(2);
  const auto name_size = reader.read<std::uint16_t>();
  reader.skip(16);  // replication origin

  transaction.name = terminated_text(take_padded(reader, name_size));
  const Bytes xids = take_padded(reader, subtransactions * sizeof(Xid));
  for (std::size_t at = 0; at < xids.size(); at += sizeof(Xid)) {
    transaction.subtransactions.push_back(load<Xid>(&xids[at]));
  }
  for (const std::size_t size : ignored_bytes) take_padded(reader, size);
  read_records(reader, transaction);
  if (!transaction.xid.normal()) throw Damage(ProblemCode::state_file, "it has no normal XID");
  return transaction;
}

}  // namespace pgpvac::mvcc
