// A date counts days, and a timestamp microseconds, from 2000-01-01 in the Gregorian calendar. The
// least and the greatest value of the integer stand for -infinity and infinity. The server's names
// beside the definitions are from datatype/timestamp.h, unless another header is given.
#include <algorithm>
#include <chrono>
#include <limits>

#include "modes/export/decode/digits.hpp"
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

// An abstime counts seconds from 1970, and a reltime is a number of seconds. nabstime.h
constexpr std::int32_t kInvalidSeconds = 0x7FFFFFFE;  // INVALID_ABSTIME, INVALID_RELTIME
constexpr std::int32_t kNoEnd = 0x7FFFFFFC;           // NOEND_ABSTIME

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
  if (value < least || value > most) refuse_value("the date or time is out of range");
}

// The functions named put_* write into this, and return the end of what they wrote.
using TimeText = std::array<char, 48>;

char* put_text(char* to, std::string_view text) {
  return std::copy(text.begin(), text.end(), to);
}

// Hours, minutes and seconds, with only as many decimals as are needed. `time` must not be
// negative.
char* put_clock(char* to, std::uint64_t time) {
  constexpr int kMostHourDigits = 10;
  const std::uint64_t hours = time / kHour;
  const auto within_hour = static_cast<std::uint32_t>(time % kHour);
  const auto seconds = static_cast<std::uint32_t>(within_hour / kSecond);
  const auto fraction = static_cast<std::uint32_t>(within_hour % kSecond);
  to = hours < 100 ? put_two_digits(to, static_cast<std::uint32_t>(hours))
                   : std::to_chars(to, to + kMostHourDigits, hours).ptr;
  *to++ = ':';
  to = put_two_digits(to, seconds / 60);
  *to++ = ':';
  to = put_two_digits(to, seconds % 60);
  if (fraction == 0) return to;
  *to++ = '.';
  to = put_four_digits(put_two_digits(to, fraction / 10'000), fraction % 10'000);
  while (to[-1] == '0') --to;
  return to;
}

void append_clock(std::string& out, std::int64_t time) {
  TimeText text;
  out.append(text.data(), put_clock(text.data(), time) - text.data());
}

// The date without "BC", which has to follow the time of day.
char* put_calendar(char* to, std::int64_t day) {
  // The years of std::chrono end at 32767, and PostgreSQL's go much further. The calendar repeats
  // every 400 years, so whole cycles are taken off the day and added to the year.
  constexpr std::int64_t kDaysPerCycle = 146'097;
  constexpr int kMostYearDigits = 7;
  constexpr std::chrono::sys_days kEpoch = std::chrono::year{2000} / 1 / 1;
  const std::chrono::year_month_day date(kEpoch + std::chrono::days(day % kDaysPerCycle));
  const std::int64_t year = static_cast<int>(date.year()) + day / kDaysPerCycle * 400;
  const auto shown = static_cast<std::uint32_t>(year > 0 ? year : 1 - year);
  to = shown < 10'000 ? put_four_digits(to, shown)
                      : std::to_chars(to, to + kMostYearDigits, shown).ptr;
  *to++ = '-';
  to = put_two_digits(to, static_cast<unsigned>(date.month()));
  *to++ = '-';
  return put_two_digits(to, static_cast<unsigned>(date.day()));
}

char* put_era(char* to, std::int64_t day) {
  constexpr std::int64_t kFirstDayAd = -730'119;  // 0001-01-01
  return day < kFirstDayAd ? put_text(to, " BC") : to;
}

template <typename T>
bool append_if_infinite(T value, std::string& out) {
  if (!is_least(value) && !is_greatest(value)) return false;
  out += value < 0 ? "-infinity" : "infinity";
  return true;
}

void append_instant(Bytes bytes, std::string_view zone, std::string& out) {
  const auto instant = load_exactly<std::int64_t>(bytes);
  if (append_if_infinite(instant, out)) return;
  const std::int64_t day = instant / kDay - (instant % kDay < 0 ? 1 : 0);
  require_within(day, kFirstDay, kLastTimestampDay);
  TimeText text;
  char* to = put_calendar(text.data(), day);
  *to++ = ' ';
  to = put_era(put_text(put_clock(to, instant - day * kDay), zone), day);
  out.append(text.data(), to - text.data());
}

void append_finite_interval(const Interval& interval, std::string& out) {
  // With IntervalStyle sql_standard, the server applies a leading minus to every later field that
  // has no sign of its own. So after a negative field, the positive ones get a plus.
  const bool needs_plus = interval.months < 0 || interval.days < 0;
  const auto add = [&](std::int64_t count, std::string_view unit) {
    if (count == 0) return;
    if (count > 0 && needs_plus) out += '+';
    append_integer(out, count);
    out += unit;
  };
  add(interval.months / kMonthsPerYear, " years ");
  add(interval.months % kMonthsPerYear, " mons ");
  add(interval.days, " days ");
  // The server parses hh:mm:ss as a positive number and then negates it. That overflows for the
  // least value, which is therefore written in microseconds.
  if (is_least(interval.time)) return add(interval.time, " microseconds");
  if (interval.time < 0 || needs_plus) out += interval.time < 0 ? '-' : '+';
  append_clock(out, std::abs(interval.time));
}

}  // namespace

void append_date(Bytes bytes, std::string& out) {
  const auto day = load_exactly<std::int32_t>(bytes);
  if (append_if_infinite(day, out)) return;
  require_within(day, kFirstDay, kLastDate);
  TimeText text;
  out.append(text.data(), put_era(put_calendar(text.data(), day), day) - text.data());
}

void append_time(Bytes bytes, std::string& out) {
  const auto time = load_exactly<std::int64_t>(bytes);
  require_within(time, 0, kDay);
  append_clock(out, time);
}

void append_timetz(Bytes bytes, std::string& out) {
  const auto value = load_exactly<std::array<std::byte, kTimeTzSize>>(bytes);
  const std::int64_t west = load<std::int32_t>(value.data() + kZoneAt) * kSecond;
  require_within(std::abs(west), 0, kZoneLimit - 1);
  append_time(bytes.first(kZoneAt), out);
  out += west > 0 ? '-' : '+';
  append_clock(out, std::abs(west));
}

void append_timestamp(Bytes bytes, std::string& out) {
  append_instant(bytes, "", out);
}

void append_timestamptz(Bytes bytes, std::string& out) {
  append_instant(bytes, "+00", out);
}

void append_interval(Bytes bytes, std::string& out, const Version& version) {
  const auto interval = load_exactly<Interval>(bytes);
  const auto [time, days, months] = interval;
  const bool at_limit = (is_least(time) && is_least(days) && is_least(months)) ||
                        (is_greatest(time) && is_greatest(days) && is_greatest(months));
  if (at_limit && version.has_infinite_intervals() && append_if_infinite(time, out)) return;
  if (!version.reads_64_bit_interval_hours()) {
    require_within(std::abs(time / kHour), 0, std::numeric_limits<std::int32_t>::max());
  }
  append_finite_interval(interval, out);
}

void append_abstime(Bytes bytes, std::string& out) {
  constexpr std::int64_t kUnixEpochJulian = 2'440'588;  // UNIX_EPOCH_JDATE
  const auto seconds = load_exactly<std::int32_t>(bytes);
  if (seconds == kInvalidSeconds || seconds == kNoEnd || is_least(seconds)) {
    out += seconds == kInvalidSeconds ? "invalid" : seconds == kNoEnd ? "infinity" : "-infinity";
    return;
  }
  require_within(seconds, std::numeric_limits<std::int32_t>::min(), kNoEnd);
  append_timestamptz(bytes_of(seconds * kSecond - (kEpochJulian - kUnixEpochJulian) * kDay), out);
}

void append_reltime(Bytes bytes, std::string& out) {
  const auto seconds = load_exactly<std::int32_t>(bytes);
  if (seconds == kInvalidSeconds) refuse_value("the server reads no text for an invalid reltime");
  append_integer(out, seconds);
  out += " seconds";
}

// TimeIntervalData: a status, which follows from the rest, and two abstimes.
void append_tinterval(Bytes bytes, std::string& out) {
  const auto [status, start, end] = load_exactly<std::array<std::int32_t, 3>>(bytes);
  out += "[\"";
  append_abstime(bytes_of(start), out);
  out += "\" \"";
  append_abstime(bytes_of(end), out);
  out += "\"]";
}

}  // namespace pgpvac::row_export
