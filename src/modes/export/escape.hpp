// Text made safe for its place in an export. Bytes above ASCII pass through, which is right in
// every encoding that a database can have.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace pgpvac::row_export {

inline constexpr std::string_view kCopyNull = "\\N";

// A field of COPY's text format. It holds no ASCII control character.
void append_copy_field(std::string& line, std::string_view text);

// An element of an array literal, quoted where it has to be.
std::string array_element(std::string_view text);

// With its quotes.
std::string json_string(std::string_view text);

// Two digits for each byte.
std::string hex_text(Bytes bytes);

}  // namespace pgpvac::row_export
