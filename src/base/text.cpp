#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace pgpvac {
namespace {

// The length of the harmless UTF-8 character at the start of `text`, or zero.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return is_control(text[0]) ? 0 : 1;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<std::uint32_t, 5> kLeast = {0, 0, 0xA0, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < kLeast[length] || code > 0x10FFFF || surrogate || reorders_text ? 0 : length;
}

// Both kinds of SQL quoting have a form that takes \XXXX escapes: U&"..." and U&'...'.
std::string sql_quoted(std::string_view text, char quote, bool escapes) {
  std::string quoted = escapes ? "U&" : "";
  quoted += quote;
  for (const char character : text) {
    if (is_control(character) || (escapes && character == '\\')) {
      quoted += fmt::format("\\{:04X}", static_cast<int>(character));
    } else {
      quoted.append(character == quote ? 2 : 1, character);
    }
  }
  return quoted + quote;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    safe += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string sql_identifier(std::string_view name) {
  return sql_quoted(name, '"', std::any_of(name.begin(), name.end(), is_control));
}

std::string sql_literal(std::string_view text) {
  // A bare backslash would mean something else with standard_conforming_strings off.
  const bool escapes = std::any_of(text.begin(), text.end(), is_control) ||
                       text.find('\\') != std::string_view::npos;
  return sql_quoted(text, '\'', escapes);
}

std::string human_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB", "PB", "EB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", amount, amount < 10 ? 1 : 0, kUnits.at(unit));
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
  }
  return lower;
}

}  // namespace pgpvac
