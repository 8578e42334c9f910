#include "modes/export/table_export.hpp"

#include <fmt/core.h>

#include "modes/export/escape.hpp"
#include "modes/export/file_name.hpp"

namespace pgpvac::row_export {
namespace {

// A deleted tuple's t_ctid points to itself. An update sets it to the new version's TID, or to a
// special value if the row moved to another partition.
std::string_view status_of(Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
  if (verdict.status == mvcc::TupleStatus::aborted) return "aborted";
  return tuple.ctid() == tid ? "deleted" : "updated";
}

// A column's name is in the database's encoding, which a JSON library's tree cannot hold. So each
// string is escaped alone.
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

TableExport::TableExport(const catalog::Source& source, catalog::TableRef ref,
                         std::vector<RowDecoder::Field> fields, Destination& destination)
    : source_(source),
      encoding_(ref.database->encoding),
      toast_table_(ref.database->find(ref.table->toast)),
      decoder_(std::move(fields), [this](const ToastPointer& pointer) { return fetch(pointer); }),
      rows_file_(destination.create(file_stem(ref) + kRowsSuffix)),
      side_file_(destination.create(file_stem(ref) + kSideSuffix)) {}

void TableExport::add(Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
  const Row row = decoder_.decode(tuple);
  rows_file_.append(row.line);
  side_file_.append(fmt::format("({},{})\t{}\t{}\t{}\t{}\n", tid.block.value, tid.offset,
                                tuple.header().xmin.value, verdict.updater.value,
                                status_of(tid, tuple, verdict), raw_values_field(row.raw_values)));
  for (const RawValue& value : row.raw_values) {
    ++raw_columns_.try_emplace(value.column, RawColumn{tid, value.reason}).first->second.count;
  }
  ++rows_;
}

std::uint64_t TableExport::finish() {
  rows_file_.finish();
  side_file_.finish();
  for (const auto& [column, raw] : raw_columns_) {
    const std::string what =
        column.empty() ? "the whole tuple" : "column " + encoding_.to_utf8(column);
    source_.on_damage({ProblemCode::salvaged_raw,
                       fmt::format("{} is kept raw in {} of {} rows: {}", what, raw.count, rows_,
                                   encoding_.to_utf8(raw.first_reason)),
                       raw.first.offset, raw.first.block.value});
  }
  return rows_;
}

std::vector<std::byte> TableExport::fetch(const ToastPointer& pointer) {
  if (toast_table_ == nullptr) throw bad_value("the table has no TOAST table");
  if (!toast_) toast_.emplace(source_, *toast_table_, catalog::Chunks::all);
  return toast_->fetch(pointer);
}

}  // namespace pgpvac::row_export
