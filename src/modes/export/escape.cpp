#include "modes/export/escape.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace pgpvac::row_export {

void append_copy_field(std::string& line, std::string_view text) {
  for (const char character : text) {
    if (character == '\\') {
      line += "\\\\";
    } else if (!is_control(character)) {
      line += character;
    } else if (character >= '\b' && character <= '\r') {
      line += '\\';
      line += std::string_view("btnvfr")[character - '\b'];
    } else {
      line += fmt::format("\\{:03o}", static_cast<int>(character));
    }
  }
}

std::string array_element(std::string_view text) {
  const bool reads_as_null = text.size() == 4 && ascii_lower(text) == "null";
  if (!text.empty() && !reads_as_null &&
      text.find_first_of("{},\"\\ \t\n\v\f\r") == std::string_view::npos) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    if (is_control(character)) {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(character));
      continue;
    }
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

std::string hex_text(Bytes bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const std::byte byte : bytes) {
    text += kDigits[std::to_integer<std::size_t>(byte) >> 4];
    text += kDigits[std::to_integer<std::size_t>(byte) & 15];
  }
  return text;
}

}  // namespace pgpvac::row_export
