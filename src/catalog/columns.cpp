#include "catalog/columns.hpp"

#include <fmt/core.h>

#include "format/array.hpp"
#include "format/varlena.hpp"

namespace pgpvac::catalog {
namespace {

constexpr Oid kPgType{1247};
constexpr Oid kPgAttribute{1249};
constexpr Oid kPgEnum{3501};

ColumnLayout checked_layout(std::int16_t length, char alignment) {
  const std::size_t power = std::string_view("csid").find(alignment);
  if (power == std::string_view::npos || length == 0 || length < ColumnLayout::kCString) {
    throw Damage(ProblemCode::catalog, "a column or type has an impossible length or alignment");
  }
  return {length, static_cast<std::uint8_t>(1 << power)};
}

// attmissingval, the last column, is an array of one element.
std::optional<std::vector<std::byte>> read_missing_value(const HeapTuple& row, ColumnLayout layout,
                                                         const Version& version) {
  const AttributeRow shape = version.attribute_row();
  ValueCursor cursor(row);
  cursor.skip_fixed(shape.fixed_columns, shape.fixed_bytes);
  if (version.attstattarget_is_nullable()) cursor.next({2, 2});
  cursor.next({ColumnLayout::kVarlena, version.acl_alignment()});
  cursor.next({ColumnLayout::kVarlena, 4});  // attoptions
  cursor.next({ColumnLayout::kVarlena, 4});  // attfdwoptions
  const std::optional<Bytes> stored = cursor.next({ColumnLayout::kVarlena, 8});
  if (!stored) return std::nullopt;
  const std::vector<std::byte> array = Varlena(*stored).inline_value();
  const std::optional<Bytes> value = ArrayCursor(array, layout).next();
  if (!value) return std::nullopt;
  return std::vector(value->begin(), value->end());
}

Column read_column(const HeapTuple& row, const Version& version) {
  const AttributeRow shape = version.attribute_row();
  const FixedColumns fields(row);
  Column column{.name = fields.name_at(4),
                .type = fields.at<Oid>(68),
                .layout = checked_layout(fields.at<std::int16_t>(shape.attlen),
                                         fields.at<char>(shape.attalign)),
                .dropped = fields.flag_at(shape.attisdropped()),
                .generated = fields.flag_at(shape.attgenerated()),
                .by_value = fields.flag_at(shape.attbyval)};
  if (fields.flag_at(shape.atthasmissing) && !column.dropped) {
    column.missing_value = read_missing_value(row, column.layout, version);
  }
  return column;
}

Type read_type(const FixedColumns& fields, const Version& version) {
  // Types such as name and point have an element type too, but not this input function.
  constexpr Oid kArrayIn{750};
  const std::size_t typelem = version.typelem_offset();
  Type type{.name = fields.name_at(4),
            .layout = checked_layout(fields.at<std::int16_t>(76), fields.at<char>(typelem + 36))};
  const char typtype = fields.at<char>(79);
  if (typtype == 'e') {
    type.form = Type::Form::enumeration;
  } else if (typtype == 'd') {
    type.form = Type::Form::domain;
    type.inner = fields.at<Oid>(typelem + 40);
  } else if (fields.at<Oid>(typelem + 8) == kArrayIn) {
    type.form = Type::Form::array;
    type.inner = fields.at<Oid>(typelem);
  }
  return type;
}

}  // namespace

Columns::Columns(const Source& source, const Database& database) {
  const Version& version = source.directory.version();
  scan_rows(source, database.at(kPgAttribute).locator, [&](const HeapTuple& row) {
    const FixedColumns fields(row);
    const Relation* table = database.find(fields.at<Oid>(0));
    const auto number = fields.at<std::int16_t>(version.attribute_row().attnum());
    if (table != nullptr && table->has_rows() && number > 0) {
      by_table_[table->oid].emplace(number, read_column(row, version));
    }
  });
}

std::vector<Column> Columns::of(Oid table) const {
  const auto found = by_table_.find(table);
  if (found == by_table_.end()) return {};
  std::vector<Column> columns;
  for (const auto& [number, column] : found->second) {
    columns.push_back(column);
    if (number == columns.size()) continue;
    throw Damage(ProblemCode::catalog,
                 fmt::format("column {} of relation {} has no single row in pg_attribute",
                             std::min(number, columns.size()), table.value));
  }
  return columns;
}

std::map<Oid, Type> read_types(const Source& source, const Database& database) {
  std::map<Oid, Type> types;
  scan_rows(source, database.at(kPgType).locator, [&](const HeapTuple& row) {
    const FixedColumns fields(row);
    types[fields.at<Oid>(0)] = read_type(fields, source.directory.version());
  });
  scan_rows(source, database.at(kPgEnum).locator, [&](const HeapTuple& row) {
    const FixedColumns fields(row);
    const auto type = types.find(fields.at<Oid>(4));
    if (type != types.end()) type->second.labels[fields.at<Oid>(0)] = fields.name_at(12);
  });
  return types;
}

}  // namespace pgpvac::catalog
