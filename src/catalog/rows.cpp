#include "catalog/rows.hpp"

#include "format/array.hpp"
#include "format/varlena.hpp"

namespace pgpvac::catalog {
namespace {

// pg_class. From 18, relallfrozen moves all that follows it.
constexpr std::size_t kRelPages = 96;
constexpr std::size_t kRelTuples = 100;
constexpr std::size_t kRelAllVisible = 104;
constexpr std::size_t kRelAllFrozen = 108;

struct ClassLayout {
  explicit ClassLayout(const Version& version)
      : toast(version.has_relallfrozen() ? 112 : 108),
        fixed_columns(version.has_relallfrozen() ? 31 : 30) {}

  std::size_t toast;
  std::size_t fixed_columns;
  std::size_t shared = toast + 5;
  std::size_t persistence = toast + 6;
  std::size_t kind = toast + 7;
  std::size_t column_count = toast + 8;
  std::size_t frozen_xid = toast + 24;
  std::size_t min_multi = toast + 28;
  std::size_t fixed_bytes = toast + 32;
};

}  // namespace

NamedValues read_named_values(Bytes array) {
  NamedValues values;
  for (ArrayCursor elements(array, {ColumnLayout::kVarlena, 4}); !elements.at_end();) {
    const std::optional<Bytes> element = elements.next();
    const std::string_view text = element ? as_text(Varlena(*element).payload()) : "";
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      values.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return values;
}

Oid read_class_oid(const HeapTuple& row, const Version& /*version*/) {
  return FixedColumns(row).at<Oid>(0);
}

Statistics read_statistics(const HeapTuple& row, const Version& version) {
  const ClassLayout layout(version);
  const FixedColumns columns(row);
  return {.pages = columns.at<std::uint32_t>(kRelPages),
          .tuples = columns.at<float>(kRelTuples),
          .all_visible = columns.at<std::uint32_t>(kRelAllVisible),
          .all_frozen = version.has_relallfrozen() ? columns.at<std::uint32_t>(kRelAllFrozen) : 0,
          .frozen_xid = columns.at<Xid>(layout.frozen_xid),
          .min_multi = columns.at<MultiXactId>(layout.min_multi)};
}

void write_statistics(MutableBytes values, const Statistics& statistics, const Version& version) {
  const ClassLayout layout(version);
  store(&values[kRelPages], statistics.pages);
  store(&values[kRelTuples], statistics.tuples);
  store(&values[kRelAllVisible], statistics.all_visible);
  if (version.has_relallfrozen()) store(&values[kRelAllFrozen], statistics.all_frozen);
  store(&values[layout.frozen_xid], statistics.frozen_xid);
  store(&values[layout.min_multi], statistics.min_multi);
}

ClassRow read_class_row(const HeapTuple& row, const Version& version) {
  const ClassLayout layout(version);
  const FixedColumns columns(row);
  ClassRow result{.schema = columns.at<Oid>(68), .shared = columns.flag_at(layout.shared)};
  Relation& relation = result.relation;
  relation.oid = columns.at<Oid>(0);
  relation.name = columns.name_at(4);
  relation.method = columns.at<Oid>(84);
  relation.locator.file_number = columns.at<Oid>(88);
  relation.locator.tablespace = columns.at<Oid>(92);
  relation.toast = columns.at<Oid>(layout.toast);
  relation.persistence = columns.at<Persistence>(layout.persistence);
  relation.kind = columns.at<Kind>(layout.kind);
  relation.column_count = columns.at<std::uint16_t>(layout.column_count);
  relation.statistics = read_statistics(row, version);

  ValueCursor cursor(row);
  cursor.skip_fixed(layout.fixed_columns, layout.fixed_bytes);
  cursor.next({ColumnLayout::kVarlena, version.acl_alignment()});
  if (const auto options = cursor.next({ColumnLayout::kVarlena, 4}))
    relation.options = read_named_values(Varlena(*options).inline_value());
  return result;
}

Database read_database_row(const HeapTuple& row, const Version& version) {
  constexpr std::int32_t kInvalidDatabase = -2;
  const FixedColumns columns(row);
  const std::size_t frozen_xid = version.datfrozenxid_offset();
  return {
      .oid = columns.at<Oid>(0),
      .name = columns.name_at(4),
      .tablespace = columns.at<Oid>(frozen_xid + 8),
      .encoding = columns.at<std::int32_t>(72),
      .half_dropped = columns.at<std::int32_t>(version.datconnlimit_offset()) == kInvalidDatabase,
      .frozen_xid = columns.at<Xid>(frozen_xid),
      .min_multi = columns.at<MultiXactId>(frozen_xid + 4)};
}

void write_database_horizons(MutableBytes values, Xid frozen_xid, MultiXactId min_multi,
                             const Version& version) {
  store(&values[version.datfrozenxid_offset()], frozen_xid);
  store(&values[version.datfrozenxid_offset() + 4], min_multi);
}

}  // namespace pgpvac::catalog
