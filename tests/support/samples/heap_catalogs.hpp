// Catalog rows, put together by column name.
#pragma once

#include "format/catalog_row.hpp"
#include "support/samples/heap.hpp"

namespace pgpvac {

inline std::array<char, kNameLength> name_value(std::string_view text) {
  std::array<char, kNameLength> name{};
  text.copy(name.data(), name.size());
  return name;
}

// Columns that are not set are zero.
template <const CatalogDefinition& kCatalog>
class SampleRow {
 public:
  explicit SampleRow(const Version& version)
      : version_(version), values_(kCatalog.fixed_part(version.major).bytes) {}

  template <typename T>
  SampleRow& set(catalog_detail::FixedColumn<kCatalog, sizeof(T)> column, const T& value) {
    CatalogRowWriter<kCatalog>(values_, version_).set(column, value);
    return *this;
  }

  template <typename T>
  SampleRow& set_if_present(
      catalog_detail::FixedColumn<kCatalog, sizeof(T), catalog_detail::InMajors::some> column,
      const T& value) {
    CatalogRowWriter<kCatalog>(values_, version_).set_if_present(column, value);
    return *this;
  }

  SampleRow& set_oid(Oid oid) {
    oid_ = oid;
    return set_if_present("oid", oid);
  }

  // A frozen tuple that ends with the fixed part.
  Item tuple() const {
    return row_of(static_cast<std::uint16_t>(kCatalog.fixed_part(version_.major).columns), values_);
  }

  // A frozen tuple that ends with `value` in a column after the fixed part. The columns between
  // the two are zero or empty, but not NULL.
  Item tuple_with(std::string_view name, const Item& value) const {
    constexpr char kEmptyVarlena = 3;  // a one-byte header that counts only itself
    Item values = values_;
    const ColumnPlace place = kCatalog.place_of(name, version_.major);
    auto columns = static_cast<std::uint16_t>(place.before.columns + 1);
    for (const CatalogColumn& earlier : std::span(place.first_variable, place.column)) {
      if (!earlier.majors.contains(version_.major)) continue;
      const ColumnLayout layout = earlier.layout(version_.major);
      values = layout.length == ColumnLayout::kVarlena
                   ? pack(values, kEmptyVarlena)
                   : pack(padded(values, layout.alignment), Item(layout.length));
      ++columns;
    }
    return row_of(columns,
                  pack(padded(values, place.column->layout(version_.major).alignment), value));
  }

 private:
  // Before 12, the header is longer by an OID and its padding.
  Item row_of(std::uint16_t columns, const Item& values) const {
    if (version_.has_oid_columns()) return frozen_row(columns, values);
    Item tuple = frozen_row(columns, pack(0, oid_, values));
    put(tuple, tuple_field::kInfomask, static_cast<std::uint16_t>(kFrozen.mask | infomask::kHasOid),
        std::uint8_t{kMinTupleSize + kMaxAlign});
    return tuple;
  }

  const Version& version_;
  Item values_;
  Oid oid_;
};

}  // namespace pgpvac
