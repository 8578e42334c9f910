#include "format/relation_mapper.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/byte_reader.hpp"
#include "base/byte_writer.hpp"
#include "format/checksum.hpp"

namespace pgpvac {

namespace {

constexpr std::uint32_t kMapperMagic = 0x592717;  // RELMAPPER_FILEMAGIC

}  // namespace

// RelMapFile, relmapper.c: a magic number, a count, an array of fixed size, and a CRC.
RelationMapper::RelationMapper(Bytes file, const Version& version) {
  ByteReader whole(file, ProblemCode::state_file);
  const Bytes body =
      whole.take(2 * sizeof(std::uint32_t) + version.max_relation_mappings() * sizeof(Mapping));
  ByteReader reader(body, ProblemCode::state_file);
  if (reader.read<std::uint32_t>() != kMapperMagic || whole.read<std::uint32_t>() != crc32c(body)) {
    throw Damage(ProblemCode::state_file, "its magic number or checksum is wrong");
  }
  for (auto count = reader.read<std::uint32_t>(); count > 0; --count) {
    mappings_.push_back(reader.read<Mapping>());
  }
}

RelationMapper::RelationMapper(std::span<const Oid> relations) {
  for (const Oid relation : relations) mappings_.push_back({relation, relation});
}

std::vector<std::byte> RelationMapper::encode(const Version& version) const {
  std::vector<std::byte> file;
  append(file, kMapperMagic, static_cast<std::uint32_t>(mappings_.size()));
  for (std::size_t i = 0; i < version.max_relation_mappings(); ++i)
    append(file, i < mappings_.size() ? mappings_[i] : Mapping{});
  append(file, crc32c(file));
  file.resize(version.relation_mapper_bytes());
  return file;
}

Oid RelationMapper::file_number(Oid relation) const {
  return mappings_[index_of(relation)].file_number;
}

bool RelationMapper::has_file(Oid number) const {
  return std::ranges::count(mappings_, number, &Mapping::file_number) > 0;
}

void RelationMapper::set_file_number(Oid relation, Oid number) {
  mappings_[index_of(relation)].file_number = number;
}

std::size_t RelationMapper::index_of(Oid relation) const {
  for (std::size_t i = 0; i < mappings_.size(); ++i) {
    if (mappings_[i].relation == relation) return i;
  }
  throw Damage(ProblemCode::catalog,
               fmt::format("relation {} has no file number, and pg_filenode.map has none for it",
                           relation.value));
}

}  // namespace pgpvac
