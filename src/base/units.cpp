#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <span>
#include <string>

#include "base/text.hpp"

namespace pgpvac {
namespace {

struct NamedUnit {
  std::string_view name;
  double size;
};
using Units = std::span<const NamedUnit>;  // smallest first

constexpr auto kSizeUnits = std::to_array<NamedUnit>(
    {{"B", 1}, {"kB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}, {"TB", 0x1p40}});
constexpr auto kTimeUnits = std::to_array<NamedUnit>(
    {{"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}});

// A leading zero means octal in an integer setting only.
enum class Notation { integer, real };

struct Quantity {
  double number;
  std::string_view unit;
};

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::optional<Quantity> split_quantity(std::string_view text, Notation notation) {
  const std::string terminated(text);
  const char* start = terminated.c_str();
  char* end = nullptr;
  errno = 0;
  auto number = static_cast<double>(std::strtoll(start, &end, 0));
  if (notation == Notation::real || errno == ERANGE || *end == '.' || *end == 'e' || *end == 'E') {
    errno = 0;
    number = std::strtod(start, &end);
  }
  if (end == start || errno == ERANGE || !std::isfinite(number)) return std::nullopt;
  return Quantity{number, trim(text.substr(end - start))};
}

// The value in multiples of `bare_unit`, which is the unit of a number that has none.
std::optional<double> measure(std::string_view text, Notation notation, Units units = {},
                              double bare_unit = 1) {
  const std::optional<Quantity> quantity = split_quantity(text, notation);
  if (!quantity) return std::nullopt;
  if (quantity->unit.empty()) return quantity->number;
  const auto unit = std::ranges::find(units, quantity->unit, &NamedUnit::name);
  if (unit == units.end()) return std::nullopt;
  double value = quantity->number * (unit->size / bare_unit);
  if (unit != units.begin()) {
    // As in the server, a fraction is rounded to the next smaller unit: 1.0001GB is 1024MB.
    const double grain = std::prev(unit)->size / bare_unit;
    value = std::rint(value / grain) * grain;
  }
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> rounded(std::optional<double> value) {
  if (!value || std::abs(*value) >= 0x1p63) return std::nullopt;
  return std::llrint(*value);
}

}  // namespace

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = ascii_lower(text);
  const auto starts = [&](std::string_view whole) { return whole.starts_with(word); };
  const bool yes = starts("true") || starts("yes") || starts("on") || starts("1");
  const bool no = starts("false") || starts("no") || starts("off") || starts("0");
  return yes == no ? std::nullopt : std::optional(yes);
}

std::optional<double> parse_number(std::string_view text) {
  return measure(text, Notation::real);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return rounded(measure(text, Notation::integer));
}

std::optional<std::uint64_t> parse_bytes(std::string_view text, std::uint64_t bare_unit_bytes) {
  const auto bare_unit = static_cast<double>(bare_unit_bytes);
  const std::optional<double> count = measure(text, Notation::integer, kSizeUnits, bare_unit);
  if (!count || *count < 0) return std::nullopt;
  return rounded(*count * bare_unit);
}

std::optional<double> parse_milliseconds(std::string_view text, double bare_unit_ms) {
  const std::optional<double> count = measure(text, Notation::real, kTimeUnits, bare_unit_ms);
  if (!count || !std::isfinite(*count * bare_unit_ms)) return std::nullopt;
  return *count * bare_unit_ms;
}

std::optional<std::int64_t> parse_whole_size(std::string_view text, std::uint64_t unit_bytes) {
  return rounded(measure(text, Notation::integer, kSizeUnits, static_cast<double>(unit_bytes)));
}

std::optional<std::int64_t> parse_whole_time(std::string_view text, double unit_ms) {
  return rounded(measure(text, Notation::integer, kTimeUnits, unit_ms));
}

}  // namespace pgpvac
