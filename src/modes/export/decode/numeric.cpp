// A numeric is a header, then digits in base 10000. The first counts 10000^weight; zeros at either
// end are not stored. The scale is the number of decimals to show.
//
//   10sccccc cwwwwwww  short: sign, scale, signed weight
//   0scccccc cccccccc  long: sign, scale; 16 bits of signed weight follow
//   11kk0000 00000000  NaN (0), Infinity (1), -Infinity (3)
#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.hpp"
#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

struct Number {
  bool negative = false;
  std::size_t scale = 0;
  int weight = 0;
  Bytes digits;

  // The four decimal digits that count 10000^power.
  std::string group(int power) const {
    const int index = weight - power;
    if (index < 0 || static_cast<std::size_t>(index) >= digits.size() / 2) return "0000";
    const auto digit = load<std::uint16_t>(digits.data() + static_cast<std::size_t>(index) * 2);
    if (digit > 9999) throw bad_value("the numeric has an impossible digit");
    return fmt::format("{:04}", digit);
  }
};

Number read_number(unsigned header, ByteReader& reader) {
  if ((header & 0x8000) != 0) {
    const int weight = static_cast<int>(header & 0x3F) - static_cast<int>(header & 0x40);
    return {(header & 0x2000) != 0, header >> 7 & 0x3F, weight, reader.rest()};
  }
  const int weight = reader.read<std::int16_t>();
  return {(header & 0x4000) != 0, header & 0x3FFF, weight, reader.rest()};
}

}  // namespace

std::string numeric_text(Bytes bytes) {
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const unsigned header = reader.read<std::uint16_t>();
  if (header == 0xC000) return "NaN";
  if (header == 0xD000) return "Infinity";
  if (header == 0xF000) return "-Infinity";
  if (header > 0xC000 || bytes.size() % 2 != 0) throw bad_value("the numeric is malformed");
  const Number number = read_number(header, reader);

  std::string text;
  for (int power = std::max(number.weight, 0); power >= 0; --power) text += number.group(power);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  if (number.scale > 0) {
    text += '.';
    const std::size_t full_size = text.size() + number.scale;
    for (int power = -1; text.size() < full_size; --power) text += number.group(power);
    text.resize(full_size);
  }
  if (number.negative) text.insert(0, 1, '-');
  return text;
}

}  // namespace pgpvac::row_export
