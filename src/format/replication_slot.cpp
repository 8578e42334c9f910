#include "format/replication_slot.hpp"

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"

namespace pgpvac {
namespace {

constexpr std::uint32_t kSlotMagic = 0x1051CA1;  // SLOT_MAGIC, slot.c
constexpr std::uint32_t kPersistent = 0;         // RS_PERSISTENT, slot.h
constexpr std::uint32_t kNotInvalidated = 0;     // RS_INVAL_NONE

}  // namespace

// ReplicationSlotOnDisk, slot.c
std::optional<ReplicationSlot> parse_slot(Bytes file, const Version& version) {
  ByteReader reader(file, ProblemCode::state_file);
  const auto magic = reader.read<std::uint32_t>();
  const auto crc = reader.read<std::uint32_t>();
  if (magic != kSlotMagic || crc != crc32c(reader.rest())) {
    throw Damage(ProblemCode::state_file, "its magic number or checksum is wrong");
  }
  reader.skip(2 * sizeof(std::uint32_t));  // version, length
  ReplicationSlot slot;
  slot.name = terminated_text(reader.take(kNameLength));
  slot.logical = reader.read<Oid>().valid();  // only a logical slot belongs to a database
  const bool persistent = reader.read<std::uint32_t>() == kPersistent;
  slot.xmin = reader.read<Xid>();
  slot.catalog_xmin = reader.read<Xid>();
  slot.restart_lsn = reader.read<Lsn>();
  if (!persistent) return std::nullopt;
  if (!version.invalidates_slots()) return slot;
  // Older majors invalidate a slot by moving its restart_lsn to the next field, invalidated_at.
  const bool invalidated = version.slots_store_invalidation_cause()
                               ? reader.read<std::uint32_t>() != kNotInvalidated
                               : reader.read<Lsn>() != Lsn{} && slot.restart_lsn == Lsn{};
  if (invalidated) return std::nullopt;
  return slot;
}

}  // namespace pgpvac
