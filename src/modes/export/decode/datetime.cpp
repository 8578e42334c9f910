// A date counts days, and a timestamp microseconds, from 2000-01-01 in the Gregorian calendar. The
// least and the greatest value of the integer stand for -infinity and infinity. The server's names
// beside the definitions are from datatype/timestamp.h, unless another header is given.
#include <fmt/core.h>

#include <chrono>
#include <limits>

#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::int64_t kSecond = 1'000'000;     // USECS_PER_SEC
constexpr std::int64_t kMinute = 60 * kSecond;  // USECS_PER_MINUTE
constexpr std::int64_t kHour = 60 * kMinute;    // USECS_PER_HOUR
constexpr std::int64_t kDay = 24 * kHour;       // USECS_PER_DAY
constexpr std::int32_t kMonthsPerYear = 12;     // MONTHS_PER_YEAR

// The server's limits are Julian day numbers, and each end is the first day that is out of range.
constexpr std::int64_t kEpochJulian = 2'451'545;                       // POSTGRES_EPOCH_JDATE
constexpr std::int64_t kDateEndJulian = 2'147'483'494;                 // DATE_END_JULIAN
constexpr std::int64_t kTimestampEndJulian = 109'203'528;              // TIMESTAMP_END_JULIAN
constexpr std::int64_t kFirstDay = -kEpochJulian;                      // 4714-11-24 BC
constexpr std::int64_t kLastDate = kDateEndJulian - kEpochJulian - 1;  // 5874897-12-31
constexpr std::int64_t kLastTimestampDay = kTimestampEndJulian - kEpochJulian - 1;  // 294276-12-31

constexpr std::int64_t kZoneLimit = 16 * kHour;  // TZDISP_LIMIT

// TimeTzADT, date.h: a time, and then its zone in seconds west of Greenwich.
constexpr std::size_t kZoneAt = 8;
constexpr std::size_t kTimeTzSize = 12;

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

// Hours, minutes and seconds, with only as many decimals as are needed. `time` must not be
// negative.
std::string clock_text(std::int64_t time) {
  std::string text = fmt::format("{:02}:{:02}:{:02}.{:06}", time / kHour, time % kHour / kMinute,
                                 time % kMinute / kSecond, time % kSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

// The date with `time_of_day` after it. That is a parameter because "BC" has to follow the time.
std::string calendar_text(std::int64_t day, std::string_view time_of_day) {
  // The years of std::chrono end at 32767, and PostgreSQL's go much further. The calendar repeats
  // every 400 years, so whole cycles are taken off the day and added to the year.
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
  // With IntervalStyle sql_standard, the server applies a leading minus to every later field that
  // has no sign of its own. So after a negative field, the positive ones get a plus.
  const char* plus = interval.months < 0 || interval.days < 0 ? "+" : "";
  std::string text;
  const auto add = [&](std::int32_t count, std::string_view unit) {
    if (count != 0) text += fmt::format("{}{} {} ", count < 0 ? "" : plus, count, unit);
  };
  add(interval.months / kMonthsPerYear, "years");
  add(interval.months % kMonthsPerYear, "mons");
  add(interval.days, "days");
  // The server parses hh:mm:ss as a positive number and then negates it. That overflows for the
  // least value, which is therefore written in microseconds.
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

std::string timetz_text(Bytes bytes) {
  const auto value = load_exactly<std::array<std::byte, kTimeTzSize>>(bytes);
  const std::int64_t west = load<std::int32_t>(value.data() + kZoneAt) * kSecond;
  require_within(std::abs(west), 0, kZoneLimit - 1);
  return time_text(bytes.first(kZoneAt)) + (west > 0 ? '-' : '+') + clock_text(std::abs(west));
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
