#include "format/relation_mapper.hpp"

#include <fmt/core.h>

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"

namespace pgpvac {

// RelMapFile, relmapper.c: a magic number, a count, an array of fixed size, and a CRC.
RelationMapper::RelationMapper(Bytes file, const Version& version) {
  constexpr std::uint32_t kMagic = 0x592717;  // RELMAPPER_FILEMAGIC
  ByteReader whole(file, ProblemCode::state_file);
  const Bytes body =
      whole.take(2 * sizeof(std::uint32_t) + version.max_relation_mappings() * sizeof(Mapping));
  ByteReader reader(body, ProblemCode::state_file);
  if (reader.read<std::uint32_t>() != kMagic || whole.read<std::uint32_t>() != crc32c(body)) {
    throw Damage(ProblemCode::state_file, "its magic number or checksum is wrong");
  }
  for (auto count = reader.read<std::uint32_t>(); count > 0; --count) {
    mappings_.push_back(reader.read<Mapping>());
  }
}

Oid RelationMapper::file_number(Oid relation) const {
  for (const Mapping& mapping : mappings_) {
    if (mapping.relation == relation) return mapping.file_number;
  }
  throw Damage(ProblemCode::catalog,
               fmt::format("relation {} has no file number, and pg_filenode.map has none for it",
                           relation.value));
}

}  // namespace pgpvac
