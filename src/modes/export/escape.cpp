#include "modes/export/escape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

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

// The JSON library takes only UTF-8, but a database may have any encoding. So it escapes each
// stretch of valid UTF-8, which is normally the whole text, and the bytes between are copied.
std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t valid = utf8_prefix_length(text);
    if (valid == 0) {
      quoted += text.front();
    } else {
      const std::string stretch = nlohmann::json(text.substr(0, valid)).dump();
      quoted.append(stretch, 1, stretch.size() - 2);  // without its quotes
    }
    text.remove_prefix(std::max<std::size_t>(valid, 1));
  }
  quoted += '"';
  return quoted;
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
