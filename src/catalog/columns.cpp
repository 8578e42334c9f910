#include "catalog/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catalog/scan_catalog.hpp"
#include "format/array.hpp"
#include "format/varlena.hpp"

namespace pgpvac::catalog {
namespace {

using pg_catalog::kAttribute;
using pg_catalog::kEnum;
using pg_catalog::kType;

constexpr char kDomainType = 'd';      // TYPTYPE_DOMAIN, pg_type.h
constexpr char kEnumType = 'e';        // TYPTYPE_ENUM
constexpr char kCompositeType = 'c';   // TYPTYPE_COMPOSITE
constexpr char kRangeType = 'r';       // TYPTYPE_RANGE
constexpr char kMultirangeType = 'm';  // TYPTYPE_MULTIRANGE
constexpr char kPseudoType = 'p';      // TYPTYPE_PSEUDO
constexpr char kVirtual = 'v';         // ATTRIBUTE_GENERATED_VIRTUAL, pg_attribute.h
constexpr Oid kArrayIn{750};           // F_ARRAY_IN, fmgroids.h

// TYPALIGN_CHAR, TYPALIGN_SHORT, TYPALIGN_INT and TYPALIGN_DOUBLE, pg_type.h: 1, 2, 4 and 8 bytes.
constexpr std::string_view kAlignmentLetters = "csid";

ColumnLayout checked_layout(std::int16_t length, char alignment) {
  const std::size_t power = kAlignmentLetters.find(alignment);
  if (power == std::string_view::npos || length == 0 || length < ColumnLayout::kCString) {
    throw Damage(ProblemCode::catalog, "a column or type has an impossible length or alignment");
  }
  return {length, static_cast<std::uint8_t>(1 << power)};
}

// attmissingval can hold a value of any type because it wraps it in an array of one element.
std::optional<std::vector<std::byte>> read_missing_value(const CatalogRow<kAttribute>& row,
                                                         ColumnLayout layout) {
  const std::optional<Bytes> stored = row.variable_if_present("attmissingval");
  if (!stored) return std::nullopt;
  const std::vector<std::byte> array = Varlena(*stored).inline_value();
  const std::optional<Bytes> value = ArrayCursor(array, layout).next();
  if (!value) return std::nullopt;
  return std::vector(value->begin(), value->end());
}

Column read_column(const CatalogRow<kAttribute>& row) {
  const char generated = row.get_if_present<char>("attgenerated").value_or(0);
  Column column{
      .name = row.name("attname"),
      .type = row.get<Oid>("atttypid"),
      .layout = checked_layout(row.get<std::int16_t>("attlen"), row.get<char>("attalign")),
      .dropped = row.flag("attisdropped"),
      .generated = generated != 0,
      .by_value = row.flag("attbyval"),
      .collation = row.get<Oid>("attcollation"),
      .modifier = row.get<std::int32_t>("atttypmod"),
      .is_virtual = generated == kVirtual};
  if (row.get_if_present<char>("atthasmissing").value_or(0) != 0 && !column.dropped) {
    column.missing_value = read_missing_value(row, column.layout);
  }
  return column;
}

Type read_type(const CatalogRow<kType>& row) {
  Type type{.name = row.name("typname"),
            .schema = row.get<Oid>("typnamespace"),
            .layout = checked_layout(row.get<std::int16_t>("typlen"), row.get<char>("typalign")),
            .modifier = row.get<std::int32_t>("typtypmod"),
            .delimiter = row.get<char>("typdelim"),
            .relation = row.get<Oid>("typrelid"),
            .input_function = row.get<Oid>("typinput"),
            .collation = row.get<Oid>("typcollation")};
  const char typtype = row.get<char>("typtype");
  if (typtype == kEnumType) {
    type.form = Type::Form::enumeration;
  } else if (typtype == kDomainType) {
    type.form = Type::Form::domain;
    type.inner = row.get<Oid>("typbasetype");
  } else if (typtype == kCompositeType) {
    type.form = Type::Form::composite;
  } else if (typtype == kRangeType) {
    type.form = Type::Form::range;
  } else if (typtype == kMultirangeType) {
    type.form = Type::Form::multirange;
  } else if (typtype == kPseudoType) {
    type.form = Type::Form::pseudo;
  } else if (type.input_function == kArrayIn) {
    // typelem alone would not tell: types such as name and point have one, but are not arrays.
    type.form = Type::Form::array;
    type.inner = row.get<Oid>("typelem");
  }
  return type;
}

}  // namespace

Columns::Columns(const Source& source, const Database& database, Of wanted) {
  scan_catalog<kAttribute>(source, database, [&](const CatalogRow<kAttribute>& row) {
    const auto relation = row.get<Oid>("attrelid");
    const Relation* table = database.find(relation);
    const auto number = row.get<std::int16_t>("attnum");  // negative for a system column
    const bool stored = table != nullptr && (table->has_rows() || table->kind == Kind::index);
    if (number > 0 && (stored || wanted == Of::all_relations)) {
      by_table_[relation].emplace(number, read_column(row));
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

void Type::add_label(Oid oid, float order, std::string text) {
  if (std::isnan(order)) order = 0;  // A damaged order may be NaN, which cannot be sorted.
  labels.insert(std::ranges::upper_bound(labels, order, {}, &Label::order),
                {oid, order, std::move(text)});
}

std::map<Oid, Type> read_types(const Source& source, const Database& database) {
  std::map<Oid, Type> types;
  scan_catalog<kType>(source, database,
                      [&](const CatalogRow<kType>& row) { types[row.oid()] = read_type(row); });
  if (source.on_damage && database.find(kEnum.oid) == nullptr) {
    source.on_damage({ProblemCode::catalog, "pg_enum has no row in pg_class"});
    return types;
  }
  scan_catalog<kEnum>(source, database, [&](const CatalogRow<kEnum>& row) {
    const auto type = types.find(row.get<Oid>("enumtypid"));
    if (type == types.end()) return;
    type->second.add_label(row.oid(), row.get<float>("enumsortorder"), row.name("enumlabel"));
  });
  return types;
}

}  // namespace pgpvac::catalog
