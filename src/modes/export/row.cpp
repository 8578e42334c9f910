#include "modes/export/row.hpp"

#include "modes/export/escape.hpp"

namespace pgpvac::row_export {

Row RowDecoder::decode(const HeapTuple& tuple) const {
  Row row;
  const std::vector<std::optional<Bytes>> values = split(tuple, row);
  std::string_view separator;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (!is_exported(fields_[i].column)) continue;
    row.line += separator;
    separator = "\t";
    if (const std::optional<Bytes>& stored = values[i]) {
      append(fields_[i], *stored, row);
    } else {
      row.line += kCopyNull;
    }
  }
  row.line += '\n';
  return row;
}

// Each value's position depends on the one before it. So after a value that does not fit, the rest
// stay NULL, and the whole tuple is kept raw.
std::vector<std::optional<Bytes>> RowDecoder::split(const HeapTuple& tuple, Row& row) const {
  std::vector<std::optional<Bytes>> values(fields_.size());
  try {
    ValueCursor cursor(tuple);
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const catalog::Column& column = fields_[i].column;
      if (!cursor.at_end()) {
        values[i] = cursor.next(column.layout);
      } else if (column.missing_value) {
        values[i] = *column.missing_value;
      }
    }
    if (!cursor.at_end()) throw bad_value("the tuple has more columns than its table");
  } catch (const Damage& damage) {
    row.raw_values.push_back({"", "tuple", damage.what(), hex_text(tuple.bytes())});
  }
  return values;
}

void RowDecoder::append(const Field& field, Bytes stored, Row& row) const {
  std::vector<std::byte> expanded;
  Bytes bytes = stored;
  std::string_view form = "stored";
  try {
    if (field.column.layout.length == ColumnLayout::kVarlena) {
      const Varlena value(stored);
      const bool external = value.form() == Varlena::Form::external;
      expanded = external ? fetch_(value.toast_pointer()) : value.inline_value();
      bytes = expanded;
    }
    form = "plain";
    append_copy_field(row.line, field.decoder(bytes));
  } catch (const Damage& damage) {
    row.line += kCopyNull;
    row.raw_values.push_back({field.column.name, form, damage.what(), hex_text(bytes)});
  }
}

}  // namespace pgpvac::row_export
