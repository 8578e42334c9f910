// Dates count days, and timestamps microseconds, from 2000-01-01 in the Gregorian calendar.
// The least and the greatest integer are the infinities.
#include <fmt/core.h>

#include <chrono>
#include <limits>

#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::int64_t kSecond = 1'000'000;
constexpr std::int64_t kMinute = 60 * kSecond;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;

constexpr std::int64_t kFirstDay = -2'451'545;           // 4714-11-24 BC
constexpr std::int64_t kLastDate = 2'145'031'948;        // 5874897-12-31
constexpr std::int64_t kLastTimestampDay = 106'751'982;  // 294276-12-31

struct Interval {
  std::int64_t time;
  std::int32_t days;
  std::int32_t months;
};

template <typename T>
bool is_least(T value) {
  return value == std::numeric_limits<T>::min();
}

template <typename T>
bool is_greatest(T value) {
  return value == std::numeric_limits<T>::max();
}

void require_within(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) throw bad_value("the date or time is out of range");
}

// `time` is not negative.
std::string clock_text(std::int64_t time) {
  std::string text = fmt::format("{:02}:{:02}:{:02}.{:06}", time / kHour, time % kHour / kMinute,
                                 time % kMinute / kSecond, time % kSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

// The era comes last, after any time of day.
std::string calendar_text(std::int64_t day, std::string_view time_of_day) {
  // The calendar repeats every 400 years, and std::chrono's years end at 32767.
  constexpr std::int64_t kDaysPerCycle = 146'097;
  constexpr std::chrono::sys_days kEpoch = std::chrono::year{2000} / 1 / 1;
  const std::chrono::year_month_day date(kEpoch + std::chrono::days(day % kDaysPerCycle));
  const std::int64_t year = static_cast<int>(date.year()) + day / kDaysPerCycle * 400;
  return fmt::format("{:04}-{:02}-{:02}{}{}", year > 0 ? year : 1 - year,
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     time_of_day, year > 0 ? "" : " BC");
}

std::string instant_text(Bytes bytes, std::string_view zone) {
  const auto instant = load_exactly<std::int64_t>(bytes);
  if (is_least(instant)) return "-infinity";
  if (is_greatest(instant)) return "infinity";
  const std::int64_t day = instant / kDay - (instant % kDay < 0 ? 1 : 0);
  require_within(day, kFirstDay, kLastTimestampDay);
  return calendar_text(day, fmt::format(" {}{}", clock_text(instant - day * kDay), zone));
}

std::string finite_interval_text(const Interval& interval) {
  // Under IntervalStyle sql_standard, a leading minus would spread to fields without a sign.
  const char* plus = interval.months < 0 || interval.days < 0 ? "+" : "";
  std::string text;
  const auto add = [&](std::int32_t count, std::string_view unit) {
    if (count != 0) text += fmt::format("{}{} {} ", count < 0 ? "" : plus, count, unit);
  };
  add(interval.months / 12, "years");
  add(interval.months % 12, "mons");
  add(interval.days, "days");
  // The server reads a clock as a positive number first, which the least time does not have.
  if (is_least(interval.time)) return fmt::format("{}{} microseconds", text, interval.time);
  return text + (interval.time < 0 ? "-" : plus) + clock_text(std::abs(interval.time));
}

}  // namespace

std::string date_text(Bytes bytes) {
  const auto day = load_exactly<std::int32_t>(bytes);
  if (is_least(day)) return "-infinity";
  if (is_greatest(day)) return "infinity";
  require_within(day, kFirstDay, kLastDate);
  return calendar_text(day, "");
}

std::string time_text(Bytes bytes) {
  const auto time = load_exactly<std::int64_t>(bytes);
  require_within(time, 0, kDay);
  return clock_text(time);
}

// A time, then the zone in seconds west of Greenwich.
std::string timetz_text(Bytes bytes) {
  const auto value = load_exactly<std::array<std::byte, 12>>(bytes);
  const std::int64_t west = load<std::int32_t>(value.data() + 8) * kSecond;
  require_within(std::abs(west), 0, 16 * kHour - 1);
  return time_text(bytes.first(8)) + (west > 0 ? '-' : '+') + clock_text(std::abs(west));
}

std::string timestamp_text(Bytes bytes) {
  return instant_text(bytes, "");
}

std::string timestamptz_text(Bytes bytes) {
  return instant_text(bytes, "+00");
}

std::string interval_text(Bytes bytes, const Version& version) {
  const auto interval = load_exactly<Interval>(bytes);
  const auto [time, days, months] = interval;
  if (version.has_infinite_intervals()) {
    if (is_least(time) && is_least(days) && is_least(months)) return "-infinity";
    if (is_greatest(time) && is_greatest(days) && is_greatest(months)) return "infinity";
  }
  if (!version.reads_64_bit_interval_hours()) {
    require_within(std::abs(time / kHour), 0, std::numeric_limits<std::int32_t>::max());
  }
  return finite_interval_text(interval);
}

}  // namespace pgpvac::row_export
