#include "modes/export/row.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "modes/export/escape.hpp"
#include "modes/export/long_value.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint32_t kLongValueBytes = 2 << 20;

constexpr Oid kByteaColumn{17};      // BYTEAOID, pg_type_d.h
constexpr Oid kTextColumn{25};       // TEXTOID
constexpr Oid kVarcharColumn{1043};  // VARCHAROID

// As ValueCursor, but small enough to be inlined and to live in registers.
class QuickCursor {
 public:
  explicit QuickCursor(const HeapTuple& tuple)
      : values_(tuple.values()), columns_(tuple.column_count()) {
    if (!tuple.header().has(infomask::kHasNulls)) return;
    nulls_ = tuple.bytes().first(tuple.header_length()).subspan(tuple_field::kNullBitmap);
    if (nulls_.size() * 8 < columns_) refuse_value("the null bitmap is longer than the header");
  }

  bool at_end() const { return column_ == columns_; }
  bool has_used_all() const { return position_ == values_.size(); }

  // Empty for NULL.
  Bytes next(ColumnLayout layout) {
    if (is_null_in(nulls_, column_++)) return {};
    const bool starts_varlena = layout.length == ColumnLayout::kVarlena &&
                                position_ < values_.size() && values_[position_] != std::byte{0};
    if (!starts_varlena) position_ = align_up(position_, layout.alignment);
    const Bytes rest = values_.subspan(std::min(position_, values_.size()));
    std::size_t size = layout.length > 0 ? layout.length : 0;
    if (starts_varlena) size = short_varlena_size(rest.front());
    if (size == 0) size = stored_size(layout, rest);
    if (size > rest.size()) refuse_column(column_);
    position_ += size;
    return rest.first(size);
  }

 private:
  [[noreturn, gnu::noinline]] static void refuse_column(std::size_t number) {
    throw bad_value(fmt::format("column {} reaches past the end of the tuple", number));
  }

  Bytes values_;
  Bytes nulls_;
  std::size_t columns_;
  std::size_t column_ = 0;
  std::size_t position_ = 0;
};

[[gnu::noinline]] void keep_raw(const HeapTuple& tuple, const char* reason, Remarks& remarks) {
  remarks.raw_values.push_back({"", "tuple", reason, hex_text(tuple.bytes())});
}

// Whether the text of a value is that of its pieces, one after the other.
bool comes_in_pieces(const catalog::Column& column) {
  return column.type == kByteaColumn || column.type == kTextColumn ||
         (column.type == kVarcharColumn && column.modifier == catalog::kNoModifier);
}

// Returns how many bytes it has used. The decoder refuses text that ends within a character.
std::size_t append_piece(const Field& field, Bytes piece, bool is_last, std::string& out) {
  if (field.column.type == kByteaColumn) {
    append_hex(out, piece);
    return piece.size();
  }
  constexpr std::size_t kLongestCharacter = 4;
  const std::size_t start = out.size();
  for (std::size_t left = 0;; ++left) {
    try {
      field.decoder.append_field(piece.first(piece.size() - left), out);
      return piece.size() - left;
    } catch (const Damage&) {
      if (is_last || left + 1 == kLongestCharacter) throw;
      out.resize(start);
    }
  }
}

}  // namespace

RowWriter::RowWriter(std::span<const Field> fields, IsWritten is_written, OutOfLine out_of_line)
    : out_of_line_(std::move(out_of_line)) {
  for (const Field& field : fields) {
    if (field.column.is_in_header) {
      writes_oid_ = is_written(field.column);
      continue;
    }
    slots_.push_back(
        {&field, field.column.layout, is_written(field.column), shortcut_for(field.column)});
    writes_any_ |= slots_.back().is_written;
  }
  // The values that have a shortcut lie in one tuple.
  draft_.resize(kPageSize + (fields.size() + 1) * (kShortcutRoom + 1));
}

// Each value's position depends on the one before it. So after a value that does not fit, the rest
// are NULL, and the whole tuple is kept raw.
void RowWriter::write(const HeapTuple& tuple, std::string& out, Remarks& remarks) {
  char* const draft = draft_.data();
  char* to = draft;
  const Slot* slot = slots_.data();
  const Slot* const end = slot + slots_.size();
  try {
    QuickCursor cursor(tuple);
    for (; slot != end; ++slot) {
      const catalog::Column& column = slot->field->column;
      const bool is_in_tuple = !cursor.at_end();
      const Bytes stored = is_in_tuple            ? cursor.next(slot->layout)
                           : column.missing_value ? Bytes(*column.missing_value)
                                                  : Bytes();
      if (!slot->is_written) continue;
      if (stored.empty()) {
        to = std::ranges::copy(kCopyNull, to).out;
      } else if (char* done =
                     is_in_tuple ? take_shortcut(slot->shortcut, column, stored, to) : nullptr) {
        to = done;
      } else {
        out.append(draft, to - draft);
        to = draft;
        append(*slot->field, stored, out, remarks);
      }
      *to++ = '\t';
    }
    // This may be so for every row of a table, and an exception costs many times more than a row.
    if (!cursor.at_end()) {
      keep_raw(tuple, "the tuple has more columns than its table", remarks);
    } else if (!cursor.has_used_all()) {
      keep_raw(tuple, "the tuple is longer than its columns", remarks);
    }
  } catch (const Damage& damage) {
    keep_raw(tuple, damage.what(), remarks);
    for (; slot != end; ++slot) {
      if (slot->is_written) to = std::copy_n("\\N\t", 3, to);
    }
  }
  if (writes_oid_) {
    const std::optional<Oid> oid = tuple.oid();
    to = oid ? fmt::format_to(to, "{}", oid->value) : std::ranges::copy(kCopyNull, to).out;
  }
  if (writes_oid_ || !writes_any_) ++to;
  to[-1] = '\n';
  out.append(draft, to - draft);
}

void RowWriter::append(const Field& field, Bytes stored, std::string& out, Remarks& remarks) {
  std::size_t start = out.size();
  Bytes bytes = stored;
  bool is_plain = false;
  try {
    if (field.column.layout.length != ColumnLayout::kVarlena) {
      // It is used as it is stored.
    } else if (short_varlena_size(stored.front()) != 0) {
      bytes = stored.subspan(1);
    } else if (const Varlena value(stored); value.form() == Varlena::Form::plain) {
      bytes = value.payload();
    } else if (value.form() == Varlena::Form::compressed) {
      bytes = expanded_ = decompress(value.payload());
    } else {
      out_of_line_.spill();
      start = out.size();
      const std::optional<Bytes> fetched = detoast(field, value.toast_pointer(), out, remarks);
      if (!fetched) return;
      bytes = *fetched;
    }
    is_plain = true;
    field.decoder.append_field(bytes, out);
  } catch (const Damage& damage) {
    out.resize(start);
    out += kCopyNull;
    remarks.raw_values.push_back(
        {field.column.name, is_plain ? "plain" : "stored", damage.what(), hex_text(bytes)});
  }
}

std::optional<Bytes> RowWriter::detoast(const Field& field, const ToastPointer& pointer,
                                        std::string& out, Remarks& remarks) {
  try {
    ToastReader& reader = out_of_line_.reader();
    reader.open(pointer);
    if (reader.is_doubtful()) remarks.add(Mark::damaged, "a value comes from a damaged TOAST page");
    if (pointer.raw_size > kLongValueBytes && comes_in_pieces(field.column)) {
      if (append_long(field, pointer, out)) return std::nullopt;
      reader.open(pointer);
    }
    return reader.whole_value();
  } catch (const Damage&) {
    if (!out_of_line_.search) throw;
    expanded_ = out_of_line_.search(pointer);
    remarks.add(Mark::deep, "a value's TOAST chunks were pruned");
    return expanded_;
  }
}

// What has been spilled cannot be taken back. So a first pass makes sure that all of the value is
// sound, and this returns false if it is not.
bool RowWriter::append_long(const Field& field, const ToastPointer& pointer, std::string& out) {
  ToastReader& reader = out_of_line_.reader();
  const auto next_chunk = [&] { return reader.next_chunk(); };
  try {
    std::string trial;
    expand_in_pieces(pointer, next_chunk, [&](Bytes piece, bool is_last) {
      trial.clear();
      return field.column.type == kByteaColumn ? piece.size()
                                               : append_piece(field, piece, is_last, trial);
    });
  } catch (const Damage&) {
    return false;
  }
  try {
    reader.open(pointer);
    if (field.column.type == kByteaColumn) out += "\\\\x";
    expand_in_pieces(pointer, next_chunk, [&](Bytes piece, bool is_last) {
      out_of_line_.spill();
      return append_piece(field, piece, is_last, out);
    });
  } catch (const Damage& damage) {
    throw Error(fmt::format("a long value could be read only once: {}", damage.what()), "",
                "The storage is failing. Copy it with ddrescue, and export from the copy.");
  }
  return true;
}

}  // namespace pgpvac::row_export
