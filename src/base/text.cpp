#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace pgpvac {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t length = 0;  // zero for bytes that are not UTF-8
};

// Decodes UTF-8 strictly: overlong forms, surrogates and codes beyond Unicode are invalid.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return {};
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (!is_utf8_continuation(next)) return {};
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<std::uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeast[length] || code > 0x10FFFF || surrogate) return {};
  return {code, length};
}

// How many bytes at the start of `text` are plainly valid, or zero if that takes a closer look. An
// export checks all of a database's text, so the common characters are not decoded.
std::size_t common_utf8_length(std::string_view text) {
  if (text.size() < sizeof(std::uint64_t)) return 0;
  const auto bytes = load<std::uint64_t>(text_bytes(text).data());
  const auto lead = static_cast<std::uint8_t>(bytes);
  if (lead < 0x80) return (bytes & 0x8080'8080'8080'8080) == 0 ? sizeof bytes : 1;
  if (lead >= 0xC2 && (bytes & 0xC0E0) == 0x80C0) return 2;
  // Overlong forms start with 0xE0, and surrogates with 0xED.
  return lead != 0xE0 && lead != 0xED && (bytes & 0xC0C0F0) == 0x8080E0 ? 3 : 0;
}

// Control characters and the bidirectional overrides and isolates could make a terminal show
// something other than the text.
bool is_harmless(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !reorders_text;
}

// Both kinds of SQL quoting have a form that takes \XXXX escapes: U&"..." and U&'...'.
std::string sql_quoted(std::string_view text, char quote, SqlCharacters plain) {
  const std::uint32_t last_plain = plain == SqlCharacters::ascii ? 0x7F : UINT32_MAX;
  std::string bare;
  std::string escaped;
  // A bare backslash in a literal would mean something else with standard_conforming_strings off.
  bool needs_escapes = quote == '\'' && text.find('\\') != std::string_view::npos;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    std::string character(text.substr(0, std::max<std::size_t>(length, 1)));
    text.remove_prefix(character.size());
    if (character[0] == quote) character += quote;
    const bool unfit = is_control(character[0]) || code > last_plain;
    needs_escapes |= unfit;
    bare += character;
    if (!unfit && code != '\\') {
      escaped += character;
    } else {
      escaped += code > 0xFFFF ? fmt::format("\\+{:06X}", code) : fmt::format("\\{:04X}", code);
    }
  }
  return fmt::format("{0}{1}{2}{1}", needs_escapes ? "U&" : "", quote,
                     needs_escapes ? escaped : bare);
}

}  // namespace

std::size_t utf8_prefix_length(std::string_view text) {
  std::size_t valid = 0;
  while (valid < text.size()) {
    std::size_t length = common_utf8_length(text.substr(valid));
    if (length == 0) length = first_character(text.substr(valid)).length;
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character first = first_character(text);
    const std::size_t length = is_harmless(first.code) ? first.length : 0;
    if (length == 0) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    safe += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string sql_identifier(std::string_view name, SqlCharacters plain) {
  return sql_quoted(name, '"', plain);
}

std::string sql_literal(std::string_view text, SqlCharacters plain) {
  return sql_quoted(text, '\'', plain);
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
