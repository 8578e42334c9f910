// Users' names and values, made safe for the place where they are written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pgpvac {

constexpr bool is_control(char character) {
  return static_cast<unsigned char>(character) < 0x20 || character == 0x7F;
}

constexpr bool is_utf8_continuation(char byte) {
  return (byte & 0xC0) == 0x80;
}

// How many bytes at the start of `text` are valid UTF-8.
std::size_t utf8_prefix_length(std::string_view text);

// For a terminal: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// Which printable characters of UTF-8 text may stand for themselves.
enum class SqlCharacters { any, ascii };

// For SQL. Both are always quoted, and spell all other characters as Unicode escapes.
std::string sql_identifier(std::string_view name, SqlCharacters plain = SqlCharacters::any);
std::string sql_literal(std::string_view text, SqlCharacters plain = SqlCharacters::any);

// "512 B", "1.5 GB": powers of 1024, as PostgreSQL counts.
std::string human_bytes(std::uint64_t bytes);

// Lowers ASCII letters only, whatever the locale.
std::string ascii_lower(std::string_view text);

}  // namespace pgpvac
