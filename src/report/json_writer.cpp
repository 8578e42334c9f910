#include "report/json_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"

namespace pgpvac::report {
namespace {

bool is_plain(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

std::string escaped(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace

void JsonWriter::put_beyond_buffer(std::string_view text) {
  flush();
  output_(text);
}

void JsonWriter::flush() {
  output_({buffer_.data(), std::exchange(size_, 0)});
}

// JSON holds only Unicode. Other bytes are spelt \xNN, so that different names stay different.
void JsonWriter::write(std::string_view text) {
  if (std::ranges::all_of(text, is_plain)) {
    put("\"");
    put(text);
    put("\"");
    return;
  }
  try {
    put(escaped(text));
  } catch (const nlohmann::json::type_error&) {
    put(escaped(printable(text)));
  }
}

void JsonWriter::write(double seconds) {
  std::array<char, 320> digits;  // the largest double fits
  put({digits.data(),
       std::to_chars(digits.begin(), digits.end(), seconds, std::chars_format::fixed, 6).ptr});
}

void JsonWriter::write_integer(std::int64_t number) {
  const fmt::format_int digits(number);
  put({digits.data(), digits.size()});
}

void JsonWriter::write_integer(std::uint64_t number) {
  const fmt::format_int digits(number);
  put({digits.data(), digits.size()});
}

}  // namespace pgpvac::report
