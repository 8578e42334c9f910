// The rows of pg_class and pg_database: reading them, and changing them in place.
#pragma once

#include "catalog/catalog.hpp"

namespace pgpvac::catalog {

// From the plain payload of a text array of "name=value", such as reloptions.
using NamedValues = std::map<std::string, std::string, std::less<>>;
NamedValues read_named_values(Bytes array);

struct ClassRow {
  // Its locator is as the row has it, where zero means the default or the mapper.
  Relation relation;
  Oid schema;
  bool shared = false;
};
ClassRow read_class_row(const HeapTuple& tuple, const Version& version);
Oid read_class_oid(const HeapTuple& tuple, const Version& version);
Statistics read_statistics(const HeapTuple& tuple, const Version& version);

Database read_database_row(const HeapTuple& tuple, const Version& version);

// `values` are those of a row that the matching function above has read.
void write_statistics(MutableBytes values, const Statistics& statistics, const Version& version);
void write_database_horizons(MutableBytes values, Xid frozen_xid, MultiXactId min_multi,
                             const Version& version);

}  // namespace pgpvac::catalog
