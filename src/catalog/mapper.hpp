// pg_filenode.map: the file numbers of the catalogs that cannot keep them in pg_class.
//
//   0 magic   4 count   8 pairs of OID and file number   then a CRC
#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac::catalog {

class Mapper {
 public:
  // Both throw Damage unless the file is whole.
  Mapper(Bytes file, const Version& version);
  static Mapper read(const std::string& folder, const Version& version);

  // Damage if the relation is not mapped.
  Oid file_number(Oid relation) const;

 private:
  struct Entry {
    Oid relation;
    Oid file_number;
  };

  std::vector<Entry> entries_;
};

}  // namespace pgpvac::catalog
