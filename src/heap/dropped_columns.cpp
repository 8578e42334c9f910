#include "heap/dropped_columns.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "format/varlena.hpp"

namespace pgpvac::heap {
namespace {

// An external value has a header of one byte too.
bool has_short_header(Bytes varlena) {
  return (varlena.front() & std::byte{1}) != std::byte{0};
}

}  // namespace

DroppedColumns::DroppedColumns(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].dropped) dropped_.push_back(i);
  }
}

bool DroppedColumns::strip(const HeapTuple& tuple, Stripped& result) const {
  using namespace infomask;
  const std::size_t count = tuple.column_count();
  if (count > columns_.size())
    throw Damage(ProblemCode::tuple_header, "the tuple has more columns than its table");
  ValueCursor values(tuple);
  if (std::ranges::none_of(dropped_, [&](std::size_t column) { return values.has(column); }))
    return false;

  // Each value starts no later than it did, counted from the header's end, so all of them fit.
  const std::size_t header = align_up(tuple_field::kNullBitmap + divide_up(count, 8), kMaxAlign);
  std::byte* const to = result.buffer.data();
  std::memset(to, 0, std::min(header + tuple.values().size() + kMaxAlign, result.buffer.size()));
  std::memcpy(to, tuple.bytes().data(), tuple_field::kNullBitmap);
  result.toast_values.clear();
  result.size = header;
  std::uint16_t mask = (tuple.header().mask | kHasNulls) & ~kHasExternal;
  for (std::size_t column = 0; column < count; ++column) {
    const auto [layout, dropped] = columns_[column];
    const std::optional<Bytes> value = values.next(layout);
    if (!value) continue;
    const bool is_varlena = layout.length == ColumnLayout::kVarlena;
    const bool is_external = is_varlena && Varlena(*value).form() == Varlena::Form::external;
    if (dropped) {
      if (is_external) result.toast_values.push_back(Varlena(*value).toast_pointer().value);
      continue;
    }
    if (is_external) mask |= kHasExternal;
    if (!is_varlena || !has_short_header(*value))
      result.size = align_up(result.size, layout.alignment);
    if (result.size + value->size() > result.buffer.size())
      throw Damage(ProblemCode::tuple_data, "a value is not aligned as its column says");
    std::ranges::copy(*value, to + result.size);
    result.size += value->size();
    to[tuple_field::kNullBitmap + column / 8] |= std::byte{1} << column % 8;
  }
  // If the catalog were wrong about the columns, stripping would cut bytes of other values off.
  if (values.position() != tuple.values().size())
    throw Damage(ProblemCode::tuple_data, "the tuple is longer than its values");
  store(to + tuple_field::kInfomask, mask);
  store(to + tuple_field::kHeaderLength, static_cast<std::uint8_t>(header));
  return true;
}

}  // namespace pgpvac::heap
