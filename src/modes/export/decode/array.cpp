#include "format/array.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "format/varlena.hpp"
#include "modes/export/decode/decoder.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

using Dimension = ArrayCursor::Dimension;

// The prefix that gives the bounds, such as "[0:2]=". It is left out if every dimension starts at
// 1.
std::string bounds_text(std::span<const Dimension> dimensions) {
  if (std::ranges::all_of(dimensions, [](Dimension one) { return one.lower_bound == 1; })) {
    return "";
  }
  std::string text;
  for (const auto [length, lower_bound] : dimensions) {
    text += fmt::format("[{}:{}]", lower_bound, lower_bound + (length - 1));
  }
  return text + '=';
}

struct ArrayDecoder {
  Oid element_type;
  ColumnLayout layout;
  Decoder element;

  std::string operator()(Bytes bytes) const {
    ArrayCursor cursor(bytes, layout);
    if (cursor.element_type() != element_type) throw bad_value("the array is of another type");
    if (cursor.at_end()) return "{}";
    std::string text = bounds_text(cursor.dimensions());
    append_level(text, cursor, cursor.dimensions());
    return text;
  }

  // NOLINTNEXTLINE(misc-no-recursion): an array has at most six dimensions
  void append_level(std::string& text, ArrayCursor& cursor,
                    std::span<const Dimension> dimensions) const {
    if (dimensions.empty()) {
      text += element_text(cursor.next());
      return;
    }
    for (std::int32_t i = 0; i < dimensions.front().length; ++i) {
      text += i == 0 ? '{' : ',';
      append_level(text, cursor, dimensions.subspan(1));
    }
    text += '}';
  }

  std::string element_text(std::optional<Bytes> stored) const {
    if (!stored) return "NULL";
    if (layout.length != ColumnLayout::kVarlena) return array_element(element(*stored));
    return array_element(element(Varlena(*stored).inline_value()));
  }
};

}  // namespace

Decoder array_decoder(Oid element_type, ColumnLayout element_layout, Decoder element) {
  return ArrayDecoder{element_type, element_layout, std::move(element)};
}

}  // namespace pgpvac::row_export
