#include "modes/export/decode/containers.hpp"

#include <algorithm>
#include <utility>

#include "format/array.hpp"
#include "format/varlena.hpp"
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

using Dimension = ArrayCursor::Dimension;

// The prefix that gives the bounds, such as "[0:2]=". It is left out if every dimension starts at
// 1.
void append_bounds(std::span<const Dimension> dimensions, std::string& out) {
  if (std::ranges::all_of(dimensions, [](Dimension one) { return one.lower_bound == 1; })) return;
  for (const auto [length, lower_bound] : dimensions) {
    out += '[';
    append_integer(out, lower_bound);
    out += ':';
    append_integer(out, lower_bound + (length - 1));
    out += ']';
  }
  out += '=';
}

struct ArrayDecoder {
  Oid element_type;
  char delimiter;
  Member element;
  Quoting quoting = Quoting::of_array(delimiter);

  void operator()(Bytes bytes, std::string& out) const {
    ArrayCursor cursor(bytes, element.layout);
    if (element_type.valid() && cursor.element_type() != element_type) {
      refuse_value("the array is of another type");
    }
    if (cursor.at_end()) {
      out += "{}";
      return;
    }
    append_bounds(cursor.dimensions(), out);
    append_level(cursor, cursor.dimensions(), out.size(), out);
  }

  // NOLINTNEXTLINE(misc-no-recursion): an array has at most six dimensions
  void append_level(ArrayCursor& cursor, std::span<const Dimension> dimensions,
                    std::size_t array_start, std::string& out) const {
    for (std::int32_t i = 0; i < dimensions.front().length; ++i) {
      out += i == 0 ? '{' : delimiter;
      if (dimensions.size() > 1) {
        append_level(cursor, dimensions.subspan(1), array_start, out);
      } else if (const std::optional<Bytes> stored = cursor.next()) {
        const std::size_t start = out.size();
        element.append(*stored, out);
        quoting.apply(out, start);
        require_loadable_length(out.size() - array_start);
      } else {
        out += "NULL";
      }
    }
    out += '}';
  }
};

// A composite is a heap tuple whose first four bytes are its varlena header (DatumTupleFields,
// htup_details.h). The decoder does not get those, so every offset is that much smaller.
ValueCursor composite_values(Bytes bytes) {
  ByteReader reader = value_reader(bytes);
  reader.skip(tuple_field::kInfomask2 - kVarlenaHeaderSize);
  const TupleHeader header{.mask2 = reader.read<std::uint16_t>(),
                           .mask = reader.read<std::uint16_t>()};
  const std::size_t header_length = reader.read<std::uint8_t>();
  const Bytes null_bitmap = reader.take(header.null_bitmap_size());
  if (!header.may_have_length(header_length)) refuse_value("the composite value is malformed");
  reader.skip(header_length - kVarlenaHeaderSize - reader.position());
  return {null_bitmap, reader.rest(),
          static_cast<std::size_t>(header.mask2 & infomask2::kColumnCount)};
}

struct CompositeDecoder {
  std::vector<Attribute> attributes;
  Quoting quoting = Quoting::of_composite();

  void operator()(Bytes bytes, std::string& out) const {
    ValueCursor cursor = composite_values(bytes);
    const std::size_t composite_start = out.size();
    out += '(';
    bool first = true;
    for (const auto& [member, missing_value] : attributes) {
      const bool added_later = cursor.at_end();
      std::optional<Bytes> stored = cursor.next(member.layout);
      if (added_later && missing_value) stored = *missing_value;
      if (!member.decoder) continue;
      if (!std::exchange(first, false)) out += ',';
      if (!stored) continue;
      const std::size_t start = out.size();
      member.append(*stored, out);
      quoting.apply(out, start);
      require_loadable_length(out.size() - composite_start);
    }
    if (!cursor.at_end()) refuse_value("the composite value has more attributes than its type");
    out += ')';
  }
};

}  // namespace

void Member::append(Bytes stored, std::string& out) const {
  if (layout.length != ColumnLayout::kVarlena) return (*decoder)(stored, out);
  const Varlena value(stored);
  if (value.form() == Varlena::Form::plain) return (*decoder)(value.payload(), out);
  (*decoder)(value.inline_value(), out);
}

Decoder array_decoder(Oid element_type, char delimiter, Member element) {
  return Decoder(ArrayDecoder{element_type, delimiter, std::move(element)});
}

Decoder composite_decoder(std::vector<Attribute> attributes) {
  return Decoder(CompositeDecoder{std::move(attributes)});
}

}  // namespace pgpvac::row_export
