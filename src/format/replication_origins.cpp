#include "format/replication_origins.hpp"

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"

namespace pgpvac {

// A magic number, an entry for each origin, and a CRC. StartupReplicationOrigin, origin.c
std::size_t count_replication_origins(Bytes file) {
  constexpr std::uint32_t kOriginsMagic = 0x1257DADE;  // REPLICATION_STATE_MAGIC
  constexpr std::size_t kEntrySize = 16;               // sizeof(ReplicationStateOnDisk)
  ByteReader reader(file, ProblemCode::state_file);
  const auto magic = reader.read<std::uint32_t>();
  const std::size_t count = reader.remaining() / kEntrySize;
  reader.skip(count * kEntrySize);
  const std::uint32_t crc = crc32c(file.first(reader.position()));
  if (magic != kOriginsMagic || reader.read<std::uint32_t>() != crc || reader.remaining() != 0)
    throw Damage(ProblemCode::state_file, "its magic number or checksum is wrong");
  return count;
}

}  // namespace pgpvac
