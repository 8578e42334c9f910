#include "mvcc/slot.hpp"

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"

namespace pgpvac::mvcc {

std::optional<Slot> parse_slot(Bytes file, const Version& version) {
  constexpr std::uint32_t kMagic = 0x1051CA1;
  ByteReader reader(file, ProblemCode::state_file);
  const auto magic = reader.read<std::uint32_t>();
  const auto crc = reader.read<std::uint32_t>();
  if (magic != kMagic || crc != crc32c(reader.rest())) {
    throw Damage(ProblemCode::state_file, "its magic number or checksum is wrong");
  }
  reader.skip(8);
  Slot slot;
  slot.name = terminated_text(reader.take(64));
  slot.logical = reader.read<Oid>() != Oid{};  // only they belong to a database
  const bool persistent = reader.read<std::uint32_t>() == 0;
  slot.xmin = reader.read<Xid>();
  slot.catalog_xmin = reader.read<Xid>();
  slot.restart_lsn = reader.read<Lsn>();
  const bool invalidated = version.slots_store_invalidation_cause()
                               ? reader.read<std::uint32_t>() != 0
                               : reader.read<Lsn>() != Lsn{} && slot.restart_lsn == Lsn{};
  if (!persistent || invalidated) return std::nullopt;
  return slot;
}

}  // namespace pgpvac::mvcc
