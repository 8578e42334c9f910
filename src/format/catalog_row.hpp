// Reading and writing a catalog row's columns by the server's names:
//
//   const CatalogRow<pg_catalog::kClass> row(tuple, version);
//   const Oid method = row.get<Oid>("relam");
//
// The compiler turns each name into the column's place in every supported major, so no name is
// looked up at run time. A name that is misspelt, that some major lacks, or whose column has
// another size than the C++ type, does not compile.
#pragma once

#include <string>

#include "format/pg_catalog.hpp"
#include "format/version.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac {
namespace catalog_detail {

template <typename T>
using ByMajor = std::array<T, kNewestMajor - kOldestMajor + 1>;

inline std::size_t index_of(const Version& version) {
  return static_cast<std::size_t>(version.major - kOldestMajor);
}

// It is not constexpr and has no definition, so reaching it stops the compiler at the reason.
void reject_column(const char* reason);

enum class InMajors { all, some };

// The name of a column of kSize bytes in the fixed part.
template <const CatalogDefinition& kCatalog, std::size_t kSize, InMajors kIn = InMajors::all>
class FixedColumn {
 public:
  consteval FixedColumn(const char* name) {
    std::size_t found = 0;
    for (int major = kOldestMajor; major <= kNewestMajor; ++major) {
      const ColumnPlace place = kCatalog.place_of(name, major);
      std::uint16_t& offset = offsets_[major - kOldestMajor];
      offset = kAbsent;
      if (place.column == nullptr) continue;
      const ColumnLayout layout = place.column->layout(major);
      if (place.first_variable != nullptr) reject_column("it is not in the fixed part");
      if (layout.length != kSize) reject_column("it has another size");
      offset = static_cast<std::uint16_t>(align_up(place.before.bytes, layout.alignment));
      ++found;
    }
    if (found == 0) reject_column("there is no such column");
    if (kIn == InMajors::all && found < offsets_.size()) reject_column("some major lacks it");
  }

  bool exists(const Version& version) const { return offset(version) != kAbsent; }
  std::size_t offset(const Version& version) const { return offsets_.at(index_of(version)); }

 private:
  static constexpr std::uint16_t kAbsent = UINT16_MAX;

  ByMajor<std::uint16_t> offsets_{};
};

// The name of a column after the fixed part.
template <const CatalogDefinition& kCatalog, InMajors kIn = InMajors::all>
class VariableColumn {
 public:
  consteval VariableColumn(const char* name) {
    for (int major = kOldestMajor; major <= kNewestMajor; ++major) {
      const ColumnPlace place = places_[major - kOldestMajor] = kCatalog.place_of(name, major);
      if (place.column == nullptr && (kIn == InMajors::all || major == kNewestMajor))
        reject_column("some major lacks it");
      if (place.first_variable == nullptr) reject_column("it is in the fixed part");
    }
  }

  const ColumnPlace& place(const Version& version) const { return places_.at(index_of(version)); }

 private:
  ByMajor<ColumnPlace> places_{};
};

// The name of an int2vector that directly follows the fixed part. The server never compresses such
// a vector or shortens its header, so its elements lie at fixed offsets too.
template <const CatalogDefinition& kCatalog>
class VectorColumn {
 public:
  consteval VectorColumn(const char* name) {
    constexpr std::size_t kVectorHeaderSize = 24;  // offsetof(int2vector, values), c.h
    for (int major = kOldestMajor; major <= kNewestMajor; ++major) {
      const ColumnPlace place = kCatalog.place_of(name, major);
      if (place.column == nullptr || place.column != place.first_variable ||
          place.column->type != CatalogType::int2vector)
        reject_column("it is not an int2vector that directly follows the fixed part");
      offsets_[major - kOldestMajor] =
          align_up(place.before.bytes, place.column->layout(major).alignment) + kVectorHeaderSize;
    }
  }

  std::size_t first_element(const Version& version) const { return offsets_.at(index_of(version)); }

 private:
  ByMajor<std::size_t> offsets_{};
};

[[noreturn]] void throw_short_row();

template <typename Byte>
std::span<Byte> field(std::span<Byte> values, std::size_t offset, std::size_t size) {
  if (offset + size > values.size()) throw_short_row();
  return values.subspan(offset, size);
}

std::optional<Bytes> read_variable(const HeapTuple& tuple, const ColumnPlace& place, int major);

}  // namespace catalog_detail

// The tuple is not trusted: reading a column that does not fit into it throws Damage.
template <const CatalogDefinition& kCatalog>
class CatalogRow {
  template <std::size_t kSize>
  using Column = catalog_detail::FixedColumn<kCatalog, kSize>;
  template <std::size_t kSize>
  using ColumnOfSomeMajors =
      catalog_detail::FixedColumn<kCatalog, kSize, catalog_detail::InMajors::some>;

 public:
  CatalogRow(const HeapTuple& tuple, const Version& version) : tuple_(tuple), version_(version) {}

  Oid oid() const {
    if (const std::optional<Oid> column = get_if_present<Oid>("oid")) return *column;
    if (const std::optional<Oid> in_header = tuple_.oid()) return *in_header;
    catalog_detail::throw_short_row();
  }
  template <typename T>
  T get(Column<sizeof(T)> column) const {
    return load_at<T>(column.offset(version_));
  }
  // Nothing in a major that lacks the column.
  template <typename T>
  std::optional<T> get_if_present(ColumnOfSomeMajors<sizeof(T)> column) const {
    if (!column.exists(version_)) return std::nullopt;
    return load_at<T>(column.offset(version_));
  }
  // Whether a bool is true, or a "char" is not empty.
  bool flag(Column<1> column) const { return load_at<std::uint8_t>(column.offset(version_)) != 0; }
  // In the database's encoding.
  std::string name(Column<kNameLength> column) const {
    return std::string(terminated_text(
        catalog_detail::field(tuple_.values(), column.offset(version_), kNameLength)));
  }
  std::uint16_t first_element(catalog_detail::VectorColumn<kCatalog> column) const {
    return load_at<std::uint16_t>(column.first_element(version_));
  }
  // A column after the fixed part. Nothing for NULL. A varlena comes with its header.
  std::optional<Bytes> variable(const catalog_detail::VariableColumn<kCatalog>& column) const {
    return catalog_detail::read_variable(tuple_, column.place(version_), version_.major);
  }
  // The same, and nothing in a major that lacks the column.
  std::optional<Bytes> variable_if_present(
      const catalog_detail::VariableColumn<kCatalog, catalog_detail::InMajors::some>& column)
      const {
    const ColumnPlace& place = column.place(version_);
    if (place.column == nullptr) return std::nullopt;
    return catalog_detail::read_variable(tuple_, place, version_.major);
  }

 private:
  template <typename T>
  T load_at(std::size_t offset) const {
    static_assert(!std::is_same_v<T, bool>, "a damaged byte is no valid bool: use flag()");
    return load<T>(catalog_detail::field(tuple_.values(), offset, sizeof(T)).data());
  }

  HeapTuple tuple_;
  const Version& version_;
};

// Overwrites columns of the fixed part, which never moves another value. Writing a column that
// does not fit into `values` throws Damage.
template <const CatalogDefinition& kCatalog>
class CatalogRowWriter {
 public:
  // `values` are the tuple's bytes after its header.
  CatalogRowWriter(MutableBytes values, const Version& version)
      : values_(values), version_(version) {}

  template <typename T>
  void set(catalog_detail::FixedColumn<kCatalog, sizeof(T)> column, const T& value) const {
    store_at(column.offset(version_), value);
  }
  // Does nothing in a major that lacks the column.
  template <typename T>
  void set_if_present(
      catalog_detail::FixedColumn<kCatalog, sizeof(T), catalog_detail::InMajors::some> column,
      const T& value) const {
    if (column.exists(version_)) store_at(column.offset(version_), value);
  }

 private:
  template <typename T>
  void store_at(std::size_t offset, const T& value) const {
    store(catalog_detail::field(values_, offset, sizeof(T)).data(), value);
  }

  MutableBytes values_;
  const Version& version_;
};

}  // namespace pgpvac
