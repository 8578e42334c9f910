#include "modes/export/sql/modifier_syntax.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/text.hpp"
#include "modes/export/decode/modifiers.hpp"

namespace pgpvac::row_export {
namespace {

// A type whose modifier is one number, which it stores with `offset` added.
struct SingleNumber {
  std::string_view format;
  int least;
  int most;
  int offset = 0;
};

constexpr int kLongestString = 10 * 1024 * 1024;  // MaxAttrSize, htup_details.h
constexpr int kMostDecimals = 6;                  // MAX_TIMESTAMP_PRECISION, timestamp.h
constexpr int kMostNumericDigits = 1000;          // NUMERIC_MAX_PRECISION, numeric.h

constexpr auto kSingleNumbers = std::to_array<SingleNumber>({
    {"varchar", 1, kLongestString, kVarlenaHeaderSize},
    {"bpchar", 1, kLongestString, kVarlenaHeaderSize},
    {"bit", 1, kLongestString * 8},
    {"varbit", 1, kLongestString * 8},
    {"time", 0, kMostDecimals},
    {"timetz", 0, kMostDecimals},
    {"timestamp", 0, kMostDecimals},
    {"timestamptz", 0, kMostDecimals},
    {"vector", 1, 16'000},
    {"halfvec", 1, 16'000},
    {"sparsevec", 1, 1'000'000'000},
});

// An interval's modifier has a set of fields in its high half, and a precision in its low half.
// INTERVAL_TYPMOD, timestamp.h, and MONTH to SECOND, datetime.h
constexpr int kAnyPrecision = 0xFFFF;  // INTERVAL_FULL_PRECISION
constexpr int kMonthField = 1 << 1;
constexpr int kYearField = 1 << 2;
constexpr int kDayField = 1 << 3;
constexpr int kHourField = 1 << 10;
constexpr int kMinuteField = 1 << 11;
constexpr int kSecondField = 1 << 12;
constexpr auto kIntervalFields = std::to_array<std::pair<std::string_view, int>>({
    {"", 0x7FFF},  // INTERVAL_FULL_RANGE
    {"year", kYearField},
    {"month", kMonthField},
    {"day", kDayField},
    {"hour", kHourField},
    {"minute", kMinuteField},
    {"second", kSecondField},
    {"year to month", kYearField | kMonthField},
    {"day to hour", kDayField | kHourField},
    {"day to minute", kDayField | kHourField | kMinuteField},
    {"day to second", kDayField | kHourField | kMinuteField | kSecondField},
    {"hour to minute", kHourField | kMinuteField},
    {"hour to second", kHourField | kMinuteField | kSecondField},
    {"minute to second", kMinuteField | kSecondField},
});

// By GeometryModifier::shape.
constexpr auto kShapeNames = std::to_array<std::string_view>(
    {"Geometry", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon",
     "GeometryCollection", "CircularString", "CompoundCurve", "CurvePolygon", "MultiCurve",
     "MultiSurface", "PolyhedralSurface", "Triangle", "Tin"});
constexpr int kLastSrid = 999'999;           // SRID_MAXIMUM, liblwgeom.h
constexpr int kDefaultGeographySrid = 4326;  // SRID_DEFAULT

std::optional<int> number_within(std::string_view text, int least, int most) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < least || number > most)
    return std::nullopt;
  return number;
}

std::string shape_name(const GeometryModifier& geometry) {
  return fmt::format("{}{}{}", kShapeNames.at(geometry.shape), geometry.has_z ? "Z" : "",
                     geometry.has_m ? "M" : "");
}

std::optional<std::int32_t> parse_numeric(std::span<const std::string> arguments) {
  const auto precision = number_within(arguments[0], 1, kMostNumericDigits);
  const auto scale = arguments.size() > 1
                         ? number_within(arguments[1], -kMostNumericDigits, kMostNumericDigits)
                         : 0;
  if (!precision || !scale) return std::nullopt;
  return NumericModifier{*precision, *scale}.pack();
}

std::optional<std::int32_t> parse_geometry(std::span<const std::string> arguments,
                                           int default_srid) {
  const auto srid = arguments.size() > 1 ? number_within(arguments[1], 0, kLastSrid) : 0;
  for (int shape = 0; srid && shape < static_cast<int>(kShapeNames.size()); ++shape) {
    for (const int dimensions : {0, 1, 2, 3}) {
      const GeometryModifier geometry{shape, dimensions / 2 != 0, dimensions % 2 != 0,
                                      *srid != 0 ? *srid : default_srid};
      if (ascii_lower(shape_name(geometry)) == arguments[0]) return geometry.pack();
    }
  }
  return std::nullopt;
}

std::optional<std::int32_t> parse_interval(std::span<const std::string> arguments,
                                           std::string_view fields) {
  const auto precision =
      arguments.empty() ? kAnyPrecision : number_within(arguments[0], 0, kMostDecimals);
  for (const auto& [name, bits] : kIntervalFields) {
    const bool fits = arguments.empty() || (arguments.size() == 1 && (bits & kSecondField) != 0);
    if (name == fields && precision && fits) return bits << 16 | *precision;
  }
  return std::nullopt;
}

}  // namespace

std::string modifier_text(std::string_view format, std::int32_t modifier) {
  if (modifier < 0) return "";
  std::vector<std::string> arguments;
  std::string_view fields;
  if (format == "numeric") {
    const NumericModifier numeric = NumericModifier::unpack(modifier).value_or(NumericModifier{});
    arguments = {std::to_string(numeric.precision), std::to_string(numeric.scale)};
  } else if (format == "geometry" || format == "geography") {
    const GeometryModifier geometry = *GeometryModifier::unpack(modifier);
    if (geometry.shape >= static_cast<int>(kShapeNames.size())) return "";
    arguments = {ascii_lower(shape_name(geometry)), std::to_string(geometry.srid)};
  } else if (format == "interval") {
    for (const auto& [name, bits] : kIntervalFields) {
      if (bits == modifier >> 16) fields = name;
    }
    if ((modifier & kAnyPrecision) != kAnyPrecision)
      arguments = {std::to_string(modifier & kAnyPrecision)};
  }
  for (const SingleNumber& single : kSingleNumbers) {
    if (single.format == format) arguments = {std::to_string(modifier - single.offset)};
  }
  // A damaged modifier would keep the table from being made.
  if (parse_modifier(format, arguments, fields) != modifier) return "";
  std::string text = fields.empty() ? "" : fmt::format(" {}", fields);
  for (std::size_t i = 0; i < arguments.size(); ++i) text += (i == 0 ? "(" : ", ") + arguments[i];
  return arguments.empty() ? text : text + ')';
}

std::optional<std::int32_t> parse_modifier(std::string_view format,
                                           std::span<const std::string> arguments,
                                           std::string_view interval_fields) {
  if (arguments.empty() && interval_fields.empty()) return -1;
  if (format == "interval") return parse_interval(arguments, interval_fields);
  if (arguments.empty() || arguments.size() > 2) return std::nullopt;
  if (format == "numeric") return parse_numeric(arguments);
  if (format == "geometry") return parse_geometry(arguments, 0);
  if (format == "geography") return parse_geometry(arguments, kDefaultGeographySrid);
  for (const SingleNumber& single : kSingleNumbers) {
    if (single.format != format || arguments.size() > 1) continue;
    if (const auto number = number_within(arguments[0], single.least, single.most))
      return *number + single.offset;
  }
  return std::nullopt;
}

}  // namespace pgpvac::row_export
