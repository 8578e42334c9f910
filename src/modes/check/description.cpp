#include "modes/check/description.hpp"

#include <fmt/core.h>

#include "catalog/encoding.hpp"

namespace pgpvac::check {
namespace {

using catalog::Relation;

constexpr Oid kPgAttribute{1249};

Damage disagreement(const std::string& message) {
  return {ProblemCode::catalog, message};
}

// All that can be said of a dropped column. A value that is passed in a register has the size of
// one.
void require_possible_length(const catalog::Column& column, std::size_t number) {
  const std::int16_t length = column.layout.length;
  if (!column.by_value || length == 1 || length == 2 || length == 4 || length == 8) return;
  throw disagreement(
      fmt::format("pg_attribute gives column {} length {}, but says that it is passed by value",
                  number, length));
}

}  // namespace

Descriptions::Descriptions(const cluster::Cluster& cluster, const catalog::Database& database)
    : database_(database) {
  try {
    has_horizons_ = !cluster.has_recent_pages(database.at(catalog::kPgClass));
    if (cluster.has_recent_pages(database.at(kPgAttribute))) return;
    columns_.emplace(cluster.source(), database);
    types_ = catalog::read_types(cluster.lenient_source(), database);
  } catch (const Damage& damage) {
    damage_ = damage;
  }
}

std::optional<std::vector<Column>> Descriptions::columns_of(const Relation& table) const {
  if (!columns_ || damage_) return std::nullopt;
  const std::vector<catalog::Column> described = columns_->of(table.oid);
  if (described.size() != table.column_count) {
    throw disagreement(fmt::format("pg_attribute has {} of the table's {} columns",
                                   described.size(), table.column_count));
  }
  require_own_toast_table(table);
  std::vector<Column> columns;
  for (const catalog::Column& column : described) {
    require_fits_type(column);
    require_possible_length(column, columns.size() + 1);
    columns.push_back({column.layout, column.dropped});
  }
  return columns;
}

// A dropped column has no type any more, and a type may be on a damaged page of pg_type.
void Descriptions::require_fits_type(const catalog::Column& column) const {
  const auto type = types_.find(column.type);
  if (type == types_.end()) return;
  const ColumnLayout& own = column.layout;
  const ColumnLayout& types = type->second.layout;
  if (own.length == types.length && own.alignment == types.alignment) return;
  const catalog::Encoding encoding(database_.encoding);
  throw disagreement(
      fmt::format("pg_attribute gives column \"{}\" length {} and alignment {}, but pg_type gives "
                  "its type, {}, {} and {}",
                  encoding.to_utf8(column.name), own.length, own.alignment,
                  encoding.to_utf8(type->second.name), types.length, types.alignment));
}

void Descriptions::require_own_toast_table(const Relation& table) const {
  const Relation* toast = database_.find(table.toast);
  if (!table.toast.valid() ||
      (toast != nullptr && toast->kind == catalog::Kind::toast && toast->owner == table.oid))
    return;
  throw disagreement(
      fmt::format("reltoastrelid is {}, which is not this table's TOAST table", table.toast.value));
}

}  // namespace pgpvac::check
