// A numeric is a 16-bit header, and then digits in base 10000. The first digit counts 10000^weight,
// and zeros at either end are not stored. The scale is the number of decimals to show. The header
// has three forms, in which s is the sign, c the scale and w the weight:
//
//   10sccccc cwwwwwww  short; the weight is signed
//   0scccccc cccccccc  long; a signed weight of 16 bits follows
//   11kk0000 00000000  special; k is 0 for NaN, 1 for Infinity and 3 for -Infinity
#include <algorithm>

#include "format/built_in_types.hpp"
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/modifiers.hpp"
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

constexpr int kDecimalsPerDigit = 4;  // DEC_DIGITS

struct Number {
  // In the order in which the server sorts them.
  enum class Kind { negative_infinity, negative, positive, infinity, nan };

  Kind kind = Kind::positive;
  int scale = 0;
  int weight = 0;
  Bytes digits;

  bool is_finite() const { return kind == Kind::negative || kind == Kind::positive; }
  int count() const { return static_cast<int>(digits.size() / sizeof(Digit)); }

  // The digit that counts 10000^power.
  Digit digit(int power) const {
    const int index = weight - power;
    if (index < 0 || index >= count()) return 0;
    const auto value = load<Digit>(digits.data() + static_cast<std::size_t>(index) * sizeof(Digit));
    if (value >= kBase) refuse_value("the numeric has an impossible digit");
    return value;
  }
};

Number read_number(Bytes bytes) {
  using enum Number::Kind;
  ByteReader reader = value_reader(bytes);
  const unsigned header = reader.read<std::uint16_t>();
  if (header == kNaN) return {nan};
  if (header == kInfinity) return {infinity};
  if (header == kNegativeInfinity) return {negative_infinity};
  if (header >= kSpecial || bytes.size() % sizeof(Digit) != 0)
    refuse_value("the numeric is malformed");
  if ((header & kShort) != 0) {
    const int weight =
        static_cast<int>(header & kShortWeightMask) - static_cast<int>(header & kShortWeightSign);
    return {(header & kShortNegative) != 0 ? negative : positive,
            static_cast<int>((header & kShortScaleMask) >> kShortScaleShift), weight,
            reader.rest()};
  }
  const int weight = reader.read<std::int16_t>();
  return {(header & kLongNegative) != 0 ? negative : positive,
          static_cast<int>(header & kLongScaleMask), weight, reader.rest()};
}

int count_decimals(Digit digit) {
  return digit >= 1000 ? 4 : digit >= 100 ? 3 : digit >= 10 ? 2 : 1;
}

void require_fits(const Number& number, NumericModifier limits) {
  if (number.kind == Number::Kind::nan) return;
  int power = number.weight;
  const int end = number.weight - number.count();
  while (power > end && number.digit(power) == 0) --power;
  if (!number.is_finite() ||
      (power > end && power * kDecimalsPerDigit + count_decimals(number.digit(power)) >
                          limits.precision - limits.scale)) {
    refuse_value("the numeric is larger than its type allows");
  }
}

void append_finite(const Number& number, std::string& out) {
  int power = std::max(number.weight, 0);
  while (power > 0 && number.digit(power) == 0) --power;
  // The text is put together in pieces of this size. Nearly every number needs only one.
  std::array<char, 64> piece;
  char* to = piece.data();
  const auto put_digit = [&](int at) {
    if (piece.end() - to <= kDecimalsPerDigit + 1) {
      out.append(piece.data(), to - piece.data());
      to = piece.data();
    }
    to = put_four_digits(to, number.digit(at));
  };
  if (number.kind == Number::Kind::negative) *to++ = '-';
  to = std::to_chars(to, to + kDecimalsPerDigit, number.digit(power)).ptr;
  while (power > 0) put_digit(--power);
  if (number.scale > 0) {
    *to++ = '.';
    int missing = number.scale;
    for (; missing > 0; missing -= kDecimalsPerDigit) put_digit(--power);
    to += missing;  // The last digit may have decimals beyond the scale.
  }
  out.append(piece.data(), to - piece.data());
}

}  // namespace

void append_numeric(Bytes bytes, std::string& out, std::int32_t modifier, const Version& version) {
  const Number number = read_number(bytes);
  if (const auto limits = NumericModifier::unpack(modifier)) require_fits(number, *limits);
  if (number.is_finite()) return append_finite(number, out);
  if (number.kind != Number::Kind::nan && !has_infinite_numerics(version))
    refuse_value("the numeric is malformed");
  out += number.kind == Number::Kind::nan        ? "NaN"
         : number.kind == Number::Kind::infinity ? "Infinity"
                                                 : "-Infinity";
}

void append_finite_numeric(Bytes bytes, std::string& out) {
  const Number number = read_number(bytes);
  if (!number.is_finite()) refuse_value("a JSON number is not finite");
  append_finite(number, out);
}

std::strong_ordering compare_numerics(Bytes left, Bytes right) {
  const Number one = read_number(left);
  const Number other = read_number(right);
  if (one.kind != other.kind) return one.kind <=> other.kind;
  const int end = std::min(one.weight - one.count(), other.weight - other.count());
  for (int power = std::max(one.weight, other.weight); power > end; --power) {
    const int difference = one.digit(power) - other.digit(power);
    if (difference != 0)
      return (one.kind == Number::Kind::negative ? -difference : difference) <=> 0;
  }
  return std::strong_ordering::equal;
}

// A money value counts the smallest unit of a currency, and only the reader's lc_monetary says how
// many decimals that is. The text has the two of the locale C.
void append_money(Bytes bytes, std::string& out) {
  const auto amount = load_exactly<std::int64_t>(bytes);
  if (amount < 0) out += '-';
  append_integer(out, std::abs(amount / 100));
  std::array<char, 3> cents{'.'};
  put_two_digits(&cents[1], static_cast<std::uint32_t>(std::abs(amount % 100)));
  out.append(cents.data(), cents.size());
}

}  // namespace pgpvac::row_export
