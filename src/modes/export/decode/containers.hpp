// The decoders of the types whose values hold values of other types.
#pragma once

#include <memory>

#include "catalog/columns.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {

// The type of the values inside. Its decoder is shared, since a type can occur very many times
// among the members of nested composites.
struct Member {
  ColumnLayout layout;
  std::shared_ptr<const Decoder> decoder;

  // For a value as it is stored, so a varlena has its header, and may be compressed.
  void append(Bytes stored, std::string& out) const;
};

// If `element_type` is zero, the OID that an array holds is not compared with it.
Decoder array_decoder(Oid element_type, char delimiter, Member element);

struct Attribute {
  Member member;  // without a decoder if it was dropped
  std::optional<std::vector<std::byte>> missing_value;
};
Decoder composite_decoder(std::vector<Attribute> attributes);

// These are in range.cpp. `format` is that of a built-in range type, such as "int4range", whose
// bounds are then checked to be in order. For a user's range type it is empty.
Decoder range_decoder(std::string_view format, Member bound);
Decoder multirange_decoder(std::string_view format, Member bound);

}  // namespace pgpvac::row_export
