// pg_filenode.map: the file numbers of the catalogs that cannot keep them in pg_class.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac {

class RelationMapper {
 public:
  static constexpr const char* kFileName = "pg_filenode.map";  // RELMAPPER_FILENAME, relmapper.c

  // Throws Damage unless the file is whole.
  RelationMapper(Bytes file, const Version& version);
  // Each relation's file has its OID for a name, as after initdb.
  explicit RelationMapper(std::span<const Oid> relations);

  // Throws Damage if the relation is not mapped.
  Oid file_number(Oid relation) const;
  bool has_file(Oid number) const;
  void set_file_number(Oid relation, Oid number);

  std::vector<std::byte> encode(const Version& version) const;

 private:
  // RelMapping, relmapper.c
  struct Mapping {
    Oid relation;
    Oid file_number;
  };

  std::size_t index_of(Oid relation) const;

  std::vector<Mapping> mappings_;
};

}  // namespace pgpvac
