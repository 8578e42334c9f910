// The decoders of the types that are built on no other.
#pragma once

#include "catalog/object_names.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {

// `format` is a catalog::Type's. The result is empty if there is no decoder for it.
Decoder base_decoder(std::string_view format, std::int32_t modifier,
                     const catalog::TypeCatalog& types);

// The server has no input function for a few of its own types, such as pg_node_tree. This gives the
// type whose text their decoders write, "text" or "bytea". For all others it is empty.
std::string_view stand_in_for(std::string_view format);

// These are in system.cpp. A reg* value that has no name is written as its OID.
Decoder reg_decoder(catalog::ObjectNames names);
Decoder aclitem_decoder(catalog::ObjectNames roles, const Version& version);

Decoder enum_decoder(std::span<const catalog::Type::Label> labels,
                     const catalog::Encoding& encoding);

}  // namespace pgpvac::row_export
