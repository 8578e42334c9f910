#include "format/array.hpp"

#include <limits>

#include "format/varlena.hpp"

namespace pgpvac {
namespace {

Damage malformed() {
  return {ProblemCode::tuple_data, "the array is malformed"};
}

}  // namespace

ArrayCursor::ArrayCursor(Bytes payload, ColumnLayout element_layout) : layout_(element_layout) {
  ByteReader reader(payload, ProblemCode::tuple_data);
  const std::size_t dimension_count = reader.read<std::uint32_t>();
  const bool has_nulls = reader.read<std::uint32_t>() != 0;
  element_type_ = reader.read<Oid>();
  read_dimensions(reader, dimension_count);
  if (count_ == 0) return;
  if (has_nulls) null_bitmap_ = reader.take(divide_up(count_, 8));
  const std::size_t header_size = kVarlenaHeaderSize + reader.position();
  reader.skip(align_up(header_size, kMaxAlign) - header_size);
  elements_ = ByteReader(reader.rest(), ProblemCode::tuple_data);
}

void ArrayCursor::read_dimensions(ByteReader& reader, std::size_t count) {
  if (count > kMostDimensions) throw malformed();
  dimension_count_ = count;
  const std::span<Dimension> dimensions(dimensions_.data(), count);
  count_ = count == 0 ? 0 : 1;
  for (Dimension& dimension : dimensions) {
    dimension.length = reader.read<std::int32_t>();
    count_ *= static_cast<std::size_t>(dimension.length);
    // Every element takes at least one bit, even a NULL, which bounds a damaged count.
    if (dimension.length < 0 || count_ / 8 > reader.remaining()) throw malformed();
  }
  for (Dimension& dimension : dimensions) {
    dimension.lower_bound = reader.read<std::int32_t>();
    if (dimension.lower_bound > std::numeric_limits<std::int32_t>::max() - dimension.length) {
      throw malformed();
    }
  }
}

std::optional<Bytes> ArrayCursor::next() {
  if (at_end() || is_null_in(null_bitmap_, index_++)) return std::nullopt;
  elements_.align(layout_.alignment);
  return elements_.take(stored_size(layout_, elements_.rest()));
}

}  // namespace pgpvac
