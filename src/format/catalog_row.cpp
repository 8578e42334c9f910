#include "format/catalog_row.hpp"

#include "base/problem.hpp"

namespace pgpvac::catalog_detail {

void throw_short_row() {
  throw Damage(ProblemCode::catalog, "a catalog row is too short");
}

std::optional<Bytes> read_variable(const HeapTuple& tuple, const ColumnPlace& place, int major) {
  ValueCursor cursor(tuple);
  cursor.skip_fixed(place.before.columns, place.before.bytes);
  for (const CatalogColumn& earlier : std::span(place.first_variable, place.column)) {
    if (earlier.majors.contains(major)) cursor.next(earlier.layout(major));
  }
  return cursor.next(place.column->layout(major));
}

}  // namespace pgpvac::catalog_detail
