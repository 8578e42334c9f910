// Text made safe for its place in an export. Bytes above ASCII pass through, which is right in
// every encoding that a database can have.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "catalog/encoding.hpp"

namespace pgpvac::row_export {

inline constexpr std::string_view kCopyNull = "\\N";

// A field of COPY's text format. It holds no ASCII control character.
void append_copy_field(std::string& line, std::string_view text);
// Makes a field of what `line` holds from `start` on.
void escape_copy_field(std::string& line, std::size_t start);

// Throws Damage for a zero byte, and for bytes that are no characters of the encoding.
void require_valid_text(std::string_view text, const catalog::Encoding& encoding);
// These check the text in the same way, in the pass that escapes it.
void append_copy_field(std::string& line, std::string_view text, const catalog::Encoding& encoding);
void escape_copy_field(std::string& line, std::size_t start, const catalog::Encoding& encoding);

// The syntax of the members of an array, a composite or a range.
class Quoting {
 public:
  static Quoting of_array(char delimiter);
  static Quoting of_composite();
  static Quoting of_range();

  // Quotes what `out` holds from `start` on, if it has to be. Throws Damage if it gets too long.
  void apply(std::string& out, std::size_t start) const;

 private:
  Quoting(std::string_view punctuation, bool has_null_word);

  std::array<bool, 256> needs_quotes_{};
  bool has_null_word_;
};

// The text between two `quote`s, with a backslash before each quote and backslash in it.
void append_quoted(std::string& out, std::string_view text, char quote = '"');

// Throws Damage if one value's text is longer than a line that the server can read.
void require_loadable_length(std::size_t length);

// With its quotes.
std::string json_string(std::string_view text);
// The same for a string of a jsonb or a jsonpath. Throws Damage for a zero byte.
void append_jsonb_string(std::string& out, std::string_view text);

// Two digits for each byte.
enum class Letters { lower, upper };
void append_hex(std::string& out, Bytes bytes, Letters letters = Letters::lower);
std::string hex_text(Bytes bytes);

}  // namespace pgpvac::row_export
