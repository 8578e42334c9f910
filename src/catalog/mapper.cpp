#include "catalog/mapper.hpp"

#include <fmt/core.h>

#include "base/byte_reader.hpp"
#include "base/file.hpp"
#include "format/checksum.hpp"
#include "format/page.hpp"

namespace pgpvac::catalog {

Mapper::Mapper(Bytes file, const Version& version) {
  constexpr std::uint32_t kMagic = 0x592717;
  // In the shorter form, padding follows the CRC.
  const std::size_t crc_offset = (version.mapper_file_bytes() - 4) / sizeof(Entry) * sizeof(Entry);
  ByteReader whole(file, ProblemCode::state_file);
  const Bytes body = whole.take(crc_offset);
  ByteReader reader(body, ProblemCode::state_file);
  if (reader.read<std::uint32_t>() != kMagic || whole.read<std::uint32_t>() != crc32c(body)) {
    throw Damage(ProblemCode::state_file, "its magic number or checksum is wrong");
  }
  for (auto count = reader.read<std::uint32_t>(); count > 0; --count) {
    entries_.push_back(reader.read<Entry>());
  }
}

Mapper Mapper::read(const std::string& folder, const Version& version) {
  const std::string path = folder + "/pg_filenode.map";
  const auto file = read_file(path, kPageSize);
  if (!file) throw Damage(ProblemCode::file_missing, path + " is missing");
  try {
    return {*file, version};
  } catch (const Damage& damage) {
    throw Damage(damage.code(), fmt::format("{}: {}", path, damage.what()));
  }
}

Oid Mapper::file_number(Oid relation) const {
  for (const Entry& entry : entries_) {
    if (entry.relation == relation) return entry.file_number;
  }
  throw Damage(ProblemCode::catalog,
               fmt::format("relation {} has no file number, and pg_filenode.map has none for it",
                           relation.value));
}

}  // namespace pgpvac::catalog
