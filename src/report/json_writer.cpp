#include "report/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace pgpvac::report {
namespace {

bool is_plain(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

std::string escaped(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true);
}

template <typename... Arguments>
void append_number(std::string& text, Arguments... arguments) {
  std::array<char, 320> digits;  // the largest double fits
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), arguments...).ptr);
}

}  // namespace

void JsonWriter::begin_member(std::string_view key, std::string_view before) {
  if (text_.back() != '{') text_ += ',';
  text_.append(before) += '"';
  text_.append(key).append("\":");
}

// JSON holds only Unicode. Other bytes are spelt \xNN, so that different names stay different.
void JsonWriter::write(std::string_view text) {
  if (std::ranges::all_of(text, is_plain)) {
    (text_ += '"').append(text) += '"';
    return;
  }
  try {
    text_ += escaped(text);
  } catch (const nlohmann::json::type_error&) {
    text_ += escaped(printable(text));
  }
}

void JsonWriter::write(double seconds) {
  append_number(text_, seconds, std::chars_format::fixed, 6);
}

void JsonWriter::write_integer(std::int64_t number) {
  append_number(text_, number);
}

void JsonWriter::write_integer(std::uint64_t number) {
  append_number(text_, number);
}

}  // namespace pgpvac::report
