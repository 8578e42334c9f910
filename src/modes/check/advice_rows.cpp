#include "modes/check/advice_rows.hpp"

#include <fmt/format.h>

#include <chrono>

#include "catalog/scan_catalog.hpp"
#include "format/array.hpp"
#include "modes/check/advice_commands.hpp"

namespace pgpvac::check {
namespace {

// pg_type_d.h. These are the types that keys usually have, and that out-of-line values have.
namespace type_oid {
constexpr std::uint32_t kBool = 16;           // BOOLOID
constexpr std::uint32_t kInt8 = 20;           // INT8OID
constexpr std::uint32_t kInt2 = 21;           // INT2OID
constexpr std::uint32_t kInt4 = 23;           // INT4OID
constexpr std::uint32_t kText = 25;           // TEXTOID
constexpr std::uint32_t kOid = 26;            // OIDOID
constexpr std::uint32_t kBytea = 17;          // BYTEAOID
constexpr std::uint32_t kXml = 142;           // XMLOID
constexpr std::uint32_t kBpchar = 1042;       // BPCHAROID
constexpr std::uint32_t kVarchar = 1043;      // VARCHAROID
constexpr std::uint32_t kDate = 1082;         // DATEOID
constexpr std::uint32_t kTimestamp = 1114;    // TIMESTAMPOID
constexpr std::uint32_t kTimestampTz = 1184;  // TIMESTAMPTZOID
constexpr std::uint32_t kUuid = 2950;         // UUIDOID
constexpr std::uint32_t kTsvector = 3614;     // TSVECTOROID
}  // namespace type_oid

// Days count from the year 2000. Nothing for a day that does not have a year of four digits.
std::optional<std::string> day_text(std::int64_t days) {
  constexpr std::int64_t kFirst = -730'119;  // 0001-01-01
  constexpr std::int64_t kLast = 2'921'939;  // 9999-12-31
  if (days < kFirst || days > kLast) return std::nullopt;
  const std::chrono::year_month_day day(std::chrono::sys_days(std::chrono::year(2000) / 1 / 1) +
                                        std::chrono::days(days));
  return fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()},
                     unsigned{day.day()});
}

std::optional<std::string> timestamp_literal(std::int64_t microseconds, const char* zone) {
  const std::chrono::microseconds time(microseconds);
  const std::optional<std::string> day =
      day_text(std::chrono::floor<std::chrono::days>(time).count());
  if (!day) return std::nullopt;
  const std::chrono::hh_mm_ss clock(time - std::chrono::floor<std::chrono::days>(time));
  return fmt::format("'{} {:02}:{:02}:{:02}.{:06}{}'", *day, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count(),
                     zone);
}

// What a column that cannot be NULL is set to. JSON and arrays read the braces.
const char* empty_value(const catalog::Column& column) {
  using namespace type_oid;
  constexpr std::array kStrings{kText, kBytea, kXml, kBpchar, kVarchar, kTsvector};
  return std::ranges::count(kStrings, column.type.value) > 0 ? "''" : "'{}'";
}

}  // namespace

LostValues::LostValues(const cluster::Cluster& cluster, const Table& table,
                       const catalog::ToastIndex& toast)
    : heap_(table.heap), toast_(toast), encoding_(heap_.database->encoding) {
  using pg_catalog::kAttribute;
  const catalog::Source source = cluster.lenient_source();
  try {
    columns_ = catalog::Columns(source, *heap_.database).of(heap_.relation->oid);
    catalog::scan_catalog<kAttribute>(
        source, *heap_.database, [&](const CatalogRow<kAttribute>& row) {
          if (row.get<Oid>("attrelid") == heap_.relation->oid && row.flag("attnotnull"))
            not_null_.insert(row.get<std::uint16_t>("attnum") - std::size_t{1});
        });
    read_keys(cluster);
  } catch (const Damage&) {
    // The catalogs' own check reports it. Rows are then named by what has been read.
  }
}

// An index with an operator class or a collation of its own may tell rows apart that = does not.
void LostValues::read_keys(const cluster::Cluster& cluster) {
  using pg_catalog::kIndex;
  const catalog::Database& database = *heap_.database;
  catalog::scan_catalog<kIndex>(
      cluster.lenient_source(), database, [&](const CatalogRow<kIndex>& row) {
        const catalog::Relation* index = database.find(row.get<Oid>("indexrelid"));
        const std::optional<Bytes> numbers = row.variable("indkey");
        if (index == nullptr || index->owner != heap_.relation->oid || !index->is_unique ||
            !index->is_valid || index->is_partial || !index->has_built_in_classes || !numbers)
          return;
        const std::vector<std::byte> array = Varlena(*numbers).inline_value();
        Key key;
        for (ArrayCursor elements(array, {sizeof(std::int16_t), alignof(std::int16_t)});
             !elements.at_end() && key.size() < index->key_column_count;) {
          const std::optional<Bytes> element = elements.next();
          const std::size_t number = element ? load<std::uint16_t>(element->data()) : 0;
          if (number == 0 || number > columns_.size() ||
              columns_[number - 1].collation >= catalog::kFirstUserOid)
            return;
          key.push_back(number - 1);
        }
        if (!key.empty()) keys_.insert(row.flag("indisprimary") ? keys_.begin() : keys_.end(), key);
      });
}

LostValues::Row LostValues::describe(Tid tid, const HeapTuple& tuple) const {
  Values values;
  std::vector<std::string> names;
  std::vector<std::string> assignments;
  try {
    ValueCursor cursor(tuple);
    for (const catalog::Column& column : columns_) {
      const std::optional<Bytes> value = values.emplace_back(cursor.next(column.layout));
      if (!value || column.dropped || column.layout.length != ColumnLayout::kVarlena ||
          !is_lost(*value))
        continue;
      const char* replacement = column.generated                        ? "DEFAULT"
                                : not_null_.contains(values.size() - 1) ? empty_value(column)
                                                                        : "NULL";
      names.push_back(name_of(column));
      assignments.push_back(fmt::format("{} = {}", names.back(), replacement));
    }
    if (names.empty()) return {};
    const std::string where = condition(tid, values);
    return {fmt::format("column {} of the row with {}: ", names.front(), where),
            fmt::format("UPDATE ONLY {} SET {} WHERE {};",
                        Commands::sql_name(*heap_.database, *heap_.relation),
                        fmt::join(assignments, ", "), where)};
  } catch (const Damage&) {
    return {};
  }
}

bool LostValues::is_lost(Bytes value) const {
  const Varlena varlena(value);
  if (varlena.form() != Varlena::Form::external) return false;
  try {
    toast_.require_complete(varlena.toast_pointer());
    return false;
  } catch (const Damage&) {
    return true;
  }
}

// By the first key whose values can all be spelt, and are short enough for a message.
std::string LostValues::condition(Tid tid, const Values& values) const {
  constexpr std::size_t kLongest = 200;
  for (const Key& key : keys_) {
    std::vector<std::string> terms;
    for (const std::size_t column : key) {
      const std::optional<Bytes>& value = values[column];
      if (const auto text = value ? literal(columns_[column], *value) : std::nullopt)
        terms.push_back(fmt::format("{} = {}", name_of(columns_[column]), *text));
    }
    std::string all = fmt::format("{}", fmt::join(terms, " AND "));
    if (terms.size() == key.size() && all.size() <= kLongest) return all;
  }
  return fmt::format("ctid = '({},{})'", tid.block.value, tid.offset);
}

std::optional<std::string> LostValues::literal(const catalog::Column& column, Bytes value) const {
  using namespace type_oid;
  const auto is = [&](std::uint32_t type, std::size_t size) {
    return column.type.value == type && value.size() == size;
  };
  const std::byte* data = value.data();
  if (is(kBool, 1)) return value[0] != std::byte{0} ? "true" : "false";
  if (is(kInt2, 2)) return std::to_string(load<std::int16_t>(data));
  if (is(kInt4, 4)) return std::to_string(load<std::int32_t>(data));
  if (is(kInt8, 8)) return std::to_string(load<std::int64_t>(data));
  if (is(kOid, 4)) return std::to_string(load<std::uint32_t>(data));
  if (is(kTimestamp, 8)) return timestamp_literal(load<std::int64_t>(data), "");
  if (is(kTimestampTz, 8)) return timestamp_literal(load<std::int64_t>(data), "+00");
  if (is(kDate, 4)) {
    const std::optional<std::string> day = day_text(load<std::int32_t>(data));
    return day ? std::optional(fmt::format("'{}'", *day)) : std::nullopt;
  }
  if (is(kUuid, 16)) {
    const auto part = [&](std::size_t at, std::size_t size) {
      return fmt::format("{:02x}", fmt::join(value.subspan(at, size), ""));
    };
    return fmt::format("'{}-{}-{}-{}-{}'", part(0, 4), part(4, 2), part(6, 2), part(8, 2),
                       part(10, 6));
  }
  const std::uint32_t type = column.type.value;
  if ((type != kText && type != kVarchar && type != kBpchar) ||
      column.layout.length != ColumnLayout::kVarlena ||
      Varlena(value).form() != Varlena::Form::plain)
    return std::nullopt;
  return encoding_.sql_literal(encoding_.to_utf8(as_text(Varlena(value).payload())));
}

std::string LostValues::name_of(const catalog::Column& column) const {
  return encoding_.sql_identifier(encoding_.to_utf8(column.name));
}

}  // namespace pgpvac::check
