#include "cli/values.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace pgpvac::cli {

std::string Value::text() const {
  // An unset shell variable must not select everything, or fall back to $PGDATA.
  if (text_.empty()) reject("a value that is not empty");
  return std::string(text_);
}

// Decimal only: an OID copied with a leading zero is not octal.
std::uint32_t Value::whole(std::uint32_t least, std::uint32_t most) const {
  std::uint32_t number = 0;
  const char* end = text_.data() + text_.size();
  const auto [stop, error] = std::from_chars(text_.data(), end, number);
  if (error != std::errc() || stop != end || number < least || number > most) {
    reject(fmt::format("a whole number from {} to {}", least, most));
  }
  return number;
}

double Value::fraction() const {
  const double number = parse_number(text_).value_or(-1);
  if (number < 0 || number > 1) reject("a number from 0 to 1");
  return number;
}

std::uint64_t Value::memory_bytes() const {
  const std::uint64_t bytes = parse_bytes(text_, 1024).value_or(0);
  if (bytes < kMinMemoryBytes || bytes > kMaxMemoryBytes) {
    reject(fmt::format("a size from {} to {}, in {}", human_bytes(kMinMemoryBytes),
                       human_bytes(kMaxMemoryBytes), kSizeUnitNames));
  }
  return bytes;
}

double Value::delay_ms() const {
  const double delay = parse_milliseconds(text_, 1).value_or(-1);
  if (delay < 0 || delay > 10'000) reject("a time from 0 to 10s; a bare number is milliseconds");
  return delay;
}

std::chrono::milliseconds Value::time_limit() const {
  constexpr double kYearMs = 365.0 * 24 * 3600 * 1000;
  const double limit = parse_milliseconds(text_, 1000).value_or(0);
  if (limit < 1 || limit > kYearMs) {
    reject(fmt::format("a time from 1ms to 365d, in {}", kTimeUnitNames));
  }
  return std::chrono::milliseconds(std::llround(limit));
}

IndexCleanup Value::index_cleanup() const {
  if (ascii_lower(text_) == "auto") return IndexCleanup::automatic;
  const std::optional<bool> wanted = parse_boolean(text_);
  if (!wanted) reject("auto, on or off");
  return *wanted ? IndexCleanup::on : IndexCleanup::off;
}

void Value::reject(std::string_view wanted) const {
  throw Error(fmt::format("invalid value \"{}\" for {}", text_, flag_), "",
              fmt::format("Give {} {}.", flag_, wanted));
}

}  // namespace pgpvac::cli
