// The small files of a data directory. A seal_ function makes a file's checksum right.
#pragma once

#include "format/checksum.hpp"
#include "format/control_file.hpp"
#include "format/replication_slot.hpp"
#include "format/two_phase.hpp"
#include "support/samples/items.hpp"

namespace pgpvac {

// Leaves a file alone that is too short for it.
inline void seal_at(Item& file, std::size_t crc_offset) {
  if (file.size() >= crc_offset + 4) put(file, crc_offset, crc32c(Bytes(file).first(crc_offset)));
}

// Of a cluster with checksums that was shut down. It does not use the codec, which it tests.
inline Item control_file(const Version& version, Xid next_xid = {1000}, Xid oldest_xid = {3},
                         MultiXactId next_multi = {1}, std::uint32_t next_member = 1) {
  constexpr Lsn kRedo{0x1000028};
  constexpr std::uint32_t kEpoch = 1;
  Item file(ControlFile::kSize);
  put(file, 0, std::uint64_t{42}, version.control_version, version.catalog_version,
      ClusterState::shut_down);
  put(file, 32, kRedo);
  const std::size_t checkpoint = version.major <= 10 ? 48 : 40;
  const bool epoch_is_first = version.major <= 11;
  put(file, checkpoint, kRedo, 1);
  put(file, checkpoint + (epoch_is_first ? 20 : 24), epoch_is_first ? kEpoch : next_xid.value,
      epoch_is_first ? next_xid.value : kEpoch, Oid{}, next_multi, next_member, oldest_xid, Oid{},
      MultiXactId{1});
  const std::size_t build = version.major == 11 ? 192 : version.major <= 10 ? 200 : 204;
  put(file, build, 8);
  put(file, align_up(build + 4, 8), 1234567.0, 8192, 131072, 8192, 1 << 24, 64, 32, 1996, 2048,
      0x010101, 1);
  seal_at(file, ControlFile::crc_offset(version));
  return file;
}

inline void seal_mapper(Item& file, const Version& version) {
  seal_at(file, version.major >= 16 ? 520 : 504);
}

inline Item mapper_file(const Version& version, Oid relation, Oid file_number) {
  Item file(version.major >= 16 ? 524 : 512);
  put(file, 0, 0x592717, 1, relation, file_number);
  seal_mapper(file, version);
  return file;
}

inline void seal_slot(Item& file) {
  if (file.size() >= 8) put(file, 4, crc32c(Bytes(file).subspan(8)));
}

inline Item slot_file(const ReplicationSlot& slot) {
  Item file(200);
  put(file, 0, 0x1051CA1, 0, 5, 184, std::string_view(slot.name));
  put(file, 88, slot.xmin, slot.catalog_xmin, slot.restart_lsn);
  seal_slot(file);
  return file;
}

inline void seal_prepared(Item& file) {
  if (file.size() < 12) return;
  put(file, 4, static_cast<std::uint32_t>(file.size()));
  seal_at(file, file.size() - 4);
}

inline Item prepared_file(const Version& version, const PreparedTransaction& transaction) {
  const bool has_origin = version.two_phase_files_have_origin();
  Item file = pack(has_origin ? 0x57F94534 : 0x57F94533, 0, transaction.xid, transaction.database);
  put(file, 28, static_cast<std::uint32_t>(transaction.subtransactions.size()));
  put(file, version.two_phase_statistics_bytes() != 0 ? 54 : 46,
      static_cast<std::uint16_t>(transaction.name.size() + 1), Item(has_origin ? 16 : 0),
      padded(pack(std::string_view(transaction.name), '\0'), kMaxAlign));
  for (const Xid child : transaction.subtransactions) append(file, child);
  file = padded(file, kMaxAlign);
  for (const RelationLock& lock : transaction.locks) {
    append(file, pack(24, 1, lock.database, lock.relation, Item(8), lock.mode, 0));
  }
  append(file, pack(8, 3, transaction.oldest_multi, 0, Item(12)));
  seal_prepared(file);
  return file;
}

}  // namespace pgpvac
