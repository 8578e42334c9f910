// The rows of pg_class and pg_database: reading them, and changing them in place.
#pragma once

#include "catalog/catalog.hpp"

namespace pgpvac::catalog {

// Parses a text array whose elements have the form "name=value", such as reloptions. `array` is its
// payload, already decompressed.
using NamedValues = std::map<std::string, std::string, std::less<>>;
NamedValues read_named_values(Bytes array);

struct ClassRow {
  // Its locator holds the row's raw values: a tablespace of zero means the database's default, and
  // a file number of zero means that pg_filenode.map has the number.
  Relation relation;
  Oid schema;
  bool shared = false;
};
ClassRow read_class_row(const HeapTuple& tuple, const Version& version);
Oid read_class_oid(const HeapTuple& tuple, const Version& version);
Statistics read_statistics(const HeapTuple& tuple, const Version& version);

Database read_database_row(const HeapTuple& tuple, const Version& version);

// `values` are a row's bytes after its tuple header. Both throw Damage if the row is too short.
void write_statistics(MutableBytes values, const Statistics& statistics, const Version& version);
void write_database_horizons(MutableBytes values, Xid frozen_xid, MultiXactId min_multi,
                             const Version& version);

}  // namespace pgpvac::catalog
