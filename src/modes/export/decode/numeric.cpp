// A numeric is a 16-bit header, and then digits in base 10000. The first digit counts 10000^weight,
// and zeros at either end are not stored. The scale is the number of decimals to show. The header
// has three forms, in which s is the sign, c the scale and w the weight:
//
//   10sccccc cwwwwwww  short; the weight is signed
//   0scccccc cccccccc  long; a signed weight of 16 bits follows
//   11kk0000 00000000  special; k is 0 for NaN, 1 for Infinity and 3 for -Infinity
#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.hpp"
#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

// The server's names are from utils/adt/numeric.c.
constexpr unsigned kShort = 0x8000;             // NUMERIC_SHORT
constexpr unsigned kShortNegative = 0x2000;     // NUMERIC_SHORT_SIGN_MASK
constexpr unsigned kShortScaleMask = 0x1F80;    // NUMERIC_SHORT_DSCALE_MASK
constexpr unsigned kShortScaleShift = 7;        // NUMERIC_SHORT_DSCALE_SHIFT
constexpr unsigned kShortWeightSign = 0x0040;   // NUMERIC_SHORT_WEIGHT_SIGN_MASK
constexpr unsigned kShortWeightMask = 0x003F;   // NUMERIC_SHORT_WEIGHT_MASK
constexpr unsigned kLongNegative = 0x4000;      // NUMERIC_NEG
constexpr unsigned kLongScaleMask = 0x3FFF;     // NUMERIC_DSCALE_MASK
constexpr unsigned kSpecial = 0xC000;           // NUMERIC_SPECIAL
constexpr unsigned kNaN = 0xC000;               // NUMERIC_NAN
constexpr unsigned kInfinity = 0xD000;          // NUMERIC_PINF
constexpr unsigned kNegativeInfinity = 0xF000;  // NUMERIC_NINF

using Digit = std::uint16_t;    // NumericDigit
constexpr Digit kBase = 10000;  // NBASE

struct Number {
  bool negative = false;
  std::size_t scale = 0;
  int weight = 0;
  Bytes digits;

  // The four decimal digits that count 10000^power.
  std::string group(int power) const {
    const int index = weight - power;
    if (index < 0 || static_cast<std::size_t>(index) >= digits.size() / sizeof(Digit))
      return "0000";
    const auto digit = load<Digit>(digits.data() + static_cast<std::size_t>(index) * sizeof(Digit));
    if (digit >= kBase) throw bad_value("the numeric has an impossible digit");
    return fmt::format("{:04}", digit);
  }
};

Number read_number(unsigned header, ByteReader& reader) {
  if ((header & kShort) != 0) {
    const int weight =
        static_cast<int>(header & kShortWeightMask) - static_cast<int>(header & kShortWeightSign);
    return {(header & kShortNegative) != 0, (header & kShortScaleMask) >> kShortScaleShift, weight,
            reader.rest()};
  }
  const int weight = reader.read<std::int16_t>();
  return {(header & kLongNegative) != 0, header & kLongScaleMask, weight, reader.rest()};
}

}  // namespace

std::string numeric_text(Bytes bytes) {
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const unsigned header = reader.read<std::uint16_t>();
  if (header == kNaN) return "NaN";
  if (header == kInfinity) return "Infinity";
  if (header == kNegativeInfinity) return "-Infinity";
  if (header >= kSpecial || bytes.size() % sizeof(Digit) != 0)
    throw bad_value("the numeric is malformed");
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
