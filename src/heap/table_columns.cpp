#include "heap/table_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.hpp"

namespace pgpvac::heap {
namespace {

// An external value has a header of one byte too.
bool has_short_header(Bytes varlena) {
  return (varlena.front() & std::byte{1}) != std::byte{0};
}

}  // namespace

void TableColumns::add(Column column) {
  if (column.dropped) dropped_.push_back(columns_.size());
  if (fixed_columns_ == columns_.size() && column.layout.length > 0) {
    fixed_bytes_ = align_up(fixed_bytes_, column.layout.alignment) + column.layout.length;
    ++fixed_columns_;
  }
  columns_.push_back(column);
}

void TableColumns::require_known_columns(const HeapTuple& tuple) const {
  if (tuple.column_count() <= columns_.size()) return;
  throw Damage(ProblemCode::tuple_header, fmt::format("the tuple has {} columns, but the table {}",
                                                      tuple.column_count(), columns_.size()));
}

bool TableColumns::needs_no_walk(const TupleHeader& header, std::size_t length) const {
  return !header.has(infomask::kHasNulls) &&
         (header.mask2 & infomask2::kColumnCount) == fixed_columns_ &&
         length >= kMinTupleSize + fixed_bytes_;
}

// The fast way for most tuples. False leaves it to walk_each_value(), which also finds the damage.
bool TableColumns::has_only_plain_values(const HeapTuple& tuple) const {
  const std::size_t count = tuple.column_count();
  const Bytes values = tuple.values();
  if (tuple.header().has(infomask::kHasNulls) || count < fixed_columns_ || count > columns_.size())
    return false;
  std::size_t position = fixed_bytes_;
  for (std::size_t i = fixed_columns_; i < count && position < values.size(); ++i) {
    const ColumnLayout layout = columns_[i].layout;
    const std::size_t size = layout.length == ColumnLayout::kVarlena
                                 ? short_varlena_size(values[position])
                                 : std::size_t{0};
    if (size == 0 && layout.length < 0) return false;
    position = size != 0 ? position + size : align_up(position, layout.alignment) + layout.length;
    if (i + 1 == count) return position <= values.size();
  }
  return count == fixed_columns_ && position <= values.size();
}

void TableColumns::walk_each_value(const HeapTuple& tuple,
                                   std::vector<ToastedValue>& toasted) const {
  require_known_columns(tuple);
  ValueCursor cursor(tuple);
  for (std::size_t i = 0; i < tuple.column_count(); ++i) {
    const auto [layout, dropped] = columns_[i];
    const std::optional<Bytes> value = cursor.next(layout);
    if (!value || layout.length != ColumnLayout::kVarlena) continue;
    const Varlena varlena(*value);
    if (varlena.form() == Varlena::Form::plain) continue;
    toasted.push_back({i, dropped, varlena});
    if (varlena.form() != Varlena::Form::external || dropped) continue;
    if (!tuple.header().has(infomask::kHasExternal))
      throw Damage(ProblemCode::tuple_data,
                   "a value is out of line, which its tuple does not allow");
    if (!varlena.toast_pointer().is_possible())
      throw Damage(ProblemCode::tuple_data, "a TOAST pointer has an impossible size or method");
  }
}

bool TableColumns::strip(const HeapTuple& tuple, Stripped& result) const {
  using namespace infomask;
  const std::size_t count = tuple.column_count();
  require_known_columns(tuple);
  ValueCursor values(tuple);
  if (std::ranges::none_of(dropped_, [&](std::size_t column) { return values.has(column); }))
    return false;

  // Each value starts no later than it did, counted from the header's end, so all of them fit.
  const std::size_t header = align_up(tuple_field::kNullBitmap + divide_up(count, 8), kMaxAlign);
  std::byte* const to = result.buffer.data();
  std::memset(to, 0, std::min(header + tuple.values().size() + kMaxAlign, result.buffer.size()));
  std::memcpy(to, tuple.bytes().data(), tuple_field::kNullBitmap);
  result.size = header;
  std::uint16_t mask = (tuple.header().mask | kHasNulls) & ~kHasExternal;
  for (std::size_t column = 0; column < count; ++column) {
    const auto [layout, dropped] = columns_[column];
    const std::optional<Bytes> value = values.next(layout);
    if (!value || dropped) continue;
    const bool is_varlena = layout.length == ColumnLayout::kVarlena;
    if (is_varlena && Varlena(*value).form() == Varlena::Form::external) mask |= kHasExternal;
    if (!is_varlena || !has_short_header(*value))
      result.size = align_up(result.size, layout.alignment);
    if (result.size + value->size() > result.buffer.size())
      throw Damage(ProblemCode::tuple_data, "a value is not aligned as its column says");
    std::ranges::copy(*value, to + result.size);
    result.size += value->size();
    to[tuple_field::kNullBitmap + column / 8] |= std::byte{1} << column % 8;
  }
  store(to + tuple_field::kInfomask, mask);
  store(to + tuple_field::kHeaderLength, static_cast<std::uint8_t>(header));
  return true;
}

}  // namespace pgpvac::heap
