#include "salvage/table_export.hpp"

#include <fmt/core.h>

#include "salvage/escape.hpp"
#include "salvage/file_name.hpp"

namespace pgpvac::salvage {
namespace {

// An update leaves the new version's place in ctid, or a mark if it went to another partition.
std::string_view fate_of(Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
  if (verdict.fate == mvcc::Fate::aborted) return "aborted";
  return tuple.ctid() == tid ? "deleted" : "updated";
}

std::string raw_values_field(const std::vector<RawValue>& values) {
  if (values.empty()) return std::string(kCopyNull);
  std::string json;
  for (const RawValue& value : values) {
    json += fmt::format(R"({}{{"column": {}, "reason": {}, "form": "{}", "hex": "{}"}})",
                        json.empty() ? "[" : ", ",
                        value.column.empty() ? "null" : json_string(value.column),
                        json_string(value.reason), value.form, value.hex);
  }
  std::string field;
  append_copy_field(field, json + ']');
  return field;
}

}  // namespace

void ProblemTally::add(const Damage& damage, std::string_view column) {
  const auto [entry, is_first] = by_kind_.try_emplace({damage.code(), std::string(column)});
  if (!is_first) {
    ++entry->second.count;
    return;
  }
  const ProblemKind& kind = problem_kind(damage.code());
  entry->second = {.code = std::string(kind.name),
                   .database = database_,
                   .relation = relation_,
                   .block = damage.block(),
                   .offset = damage.offset(),
                   .message = column.empty() ? fmt::format("not salvaged: {}", damage.what())
                                             : fmt::format("column {}: {}", column, damage.what()),
                   .advice = std::string(kind.advice)};
}

void ProblemTally::append_to(std::vector<Problem>& problems) const {
  for (const auto& [kind, problem] : by_kind_) problems.push_back(problem);
}

TableExport::TableExport(const catalog::Source& source, const catalog::Database& database,
                         const catalog::Relation& table, std::vector<RowDecoder::Field> fields,
                         Destination& destination, ProblemTally& problems)
    : source_(source),
      toast_table_(database.find(table.toast)),
      problems_(problems),
      decoder_(std::move(fields), [this](const ToastPointer& pointer) { return fetch(pointer); }),
      rows_file_(destination.create(file_stem(database, table) + kRowsSuffix)),
      side_file_(destination.create(file_stem(database, table) + kSideSuffix)) {}

void TableExport::add(Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
  const Row row = decoder_.decode(tuple);
  rows_file_.append(row.line);
  side_file_.append(fmt::format("({},{})\t{}\t{}\t{}\t{}\n", tid.block.value, tid.offset,
                                tuple.stamp().xmin.value, verdict.updater.value,
                                fate_of(tid, tuple, verdict), raw_values_field(row.raw_values)));
  for (const RawValue& value : row.raw_values) {
    problems_.add({ProblemCode::salvaged_raw, value.reason, tid.offset, tid.block.value},
                  value.column);
  }
  ++rows_;
}

std::uint64_t TableExport::finish() {
  rows_file_.finish();
  side_file_.finish();
  return rows_;
}

std::vector<std::byte> TableExport::fetch(const ToastPointer& pointer) {
  if (toast_table_ == nullptr) throw bad_value("the table has no TOAST table");
  if (!toast_) toast_.emplace(source_, *toast_table_, catalog::Chunks::all);
  return toast_->fetch(pointer);
}

}  // namespace pgpvac::salvage
