// Quick ways to the text of the commonest values. They write through a plain pointer and are
// inlined into the loop over a row, which takes half the time of a call to a Decoder for each
// value. Each gives the same text as the type's Decoder, or returns null and leaves the value to
// that.
#pragma once

#include <algorithm>
#include <chrono>

#include "catalog/columns.hpp"
#include "format/varlena.hpp"
#include "modes/export/decode/digits.hpp"

namespace pgpvac::row_export {

enum class Shortcut : std::uint8_t {
  none,
  boolean,
  int2,
  int4,
  int8,
  date,
  timestamp,
  timestamptz,
  text,
};

Shortcut shortcut_for(const catalog::Column& column);

// A shortcut writes no more than this many bytes beyond the size of its value.
inline constexpr std::size_t kShortcutRoom = 32;

namespace shortcut {

inline constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;

// The decimal digits of a value below 100 million, one in each byte, with the first in the lowest.
// Each step divides all parts of the word at once, by multiplying and shifting.
inline std::uint64_t eight_digits(std::uint64_t value) {
  const std::uint64_t fours = value / 10'000 | value % 10'000 << 32;
  const std::uint64_t hundreds = fours * 10'486 >> 20 & 0x0000'007F'0000'007F;
  const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = twos * 103 >> 10 & 0x000F'000F'000F'000F;
  return tens | (twos - tens * 10) << 8;
}

inline char* put_digits(char* to, std::uint64_t digits, unsigned count) {
  digits += kEachByte * '0';
  std::memcpy(to, &digits, sizeof digits);
  return to + count;
}

inline char* put_leading_digits(char* to, std::uint64_t value) {
  const std::uint64_t digits = eight_digits(value);
  const unsigned zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  return put_digits(to, digits >> 8 * zeros, 8 - zeros);
}

inline char* put_number(char* to, std::int64_t value) {
  constexpr std::uint64_t kEight = 100'000'000;
  *to = '-';
  to += value < 0 ? 1 : 0;
  const std::uint64_t size = value < 0 ? -static_cast<std::uint64_t>(value) : value;
  if (size < kEight) return put_leading_digits(to, size);
  if (size >= kEight * kEight) return nullptr;
  return put_digits(put_leading_digits(to, size / kEight), eight_digits(size % kEight), 8);
}

// The days count from 2000-01-01. These are 0001-01-01 and 9999-12-31.
inline constexpr std::int64_t kFirstPlainDay = -730'119;
inline constexpr std::int64_t kLastPlainDay = 2'921'939;

inline char* put_plain_day(char* to, std::int64_t day) {
  using namespace std::chrono;
  if (day < kFirstPlainDay || day > kLastPlainDay) return nullptr;
  constexpr sys_days kFirstOf2000 = year{2000} / 1 / 1;
  const year_month_day date(kFirstOf2000 + days(day));
  put_four_digits(to, static_cast<int>(date.year()));
  to[4] = to[7] = '-';
  put_two_digits(to + 5, static_cast<unsigned>(date.month()));
  return put_two_digits(to + 8, static_cast<unsigned>(date.day()));
}

inline char* put_plain_instant(char* to, std::int64_t microseconds) {
  constexpr std::uint32_t kMillion = 1'000'000;
  constexpr std::uint32_t kSecondsPerDay = 86'400;
  // An instant before the first plain day wraps around, and ends up far after the last.
  const std::uint64_t since_first = static_cast<std::uint64_t>(microseconds) +
                                    std::uint64_t{-kFirstPlainDay} * kSecondsPerDay * kMillion;
  const std::uint64_t seconds = since_first / kMillion;
  to = put_plain_day(to, static_cast<std::int64_t>(seconds / kSecondsPerDay) + kFirstPlainDay);
  if (to == nullptr) return nullptr;
  const auto second = static_cast<std::uint32_t>(seconds % kSecondsPerDay);
  to[0] = ' ';
  to[3] = to[6] = ':';
  to[9] = '.';
  put_two_digits(to + 1, second / 3600);
  put_two_digits(to + 4, second / 60 % 60);
  put_two_digits(to + 7, second % 60);
  const std::uint64_t fraction = eight_digits(since_first % kMillion * 100);
  return fraction == 0 ? to + 9 : put_digits(to + 10, fraction, 8 - std::countl_zero(fraction) / 8);
}

// Whether one of the bytes is a control character, a backslash or beyond ASCII. Each term sets the
// high bit of such a byte, and changes no other byte unless there is one.
inline bool has_special_byte(std::uint64_t bytes) {
  return ((bytes | (bytes - kEachByte * ' ') | (bytes + kEachByte) |
           ((bytes ^ kEachByte * '\\') - kEachByte)) &
          kEachByte * 0x80) != 0;
}

inline char* put_plain_text(char* to, Bytes text) {
  constexpr std::size_t kStep = sizeof(std::uint64_t);
  if (text.size() < kStep) {
    for (const std::byte byte : text) {
      if (has_special_byte(std::to_integer<std::uint64_t>(byte) * kEachByte)) return nullptr;
      *to++ = static_cast<char>(byte);
    }
    return to;
  }
  // The last step overlaps the one before it, so that it reads nothing past the end.
  const std::size_t last = text.size() - kStep;
  for (std::size_t at = 0;; at = std::min(at + kStep, last)) {
    const auto bytes = load<std::uint64_t>(text.data() + at);
    if (has_special_byte(bytes)) return nullptr;
    std::memcpy(to + at, &bytes, kStep);
    if (at == last) return to + text.size();
  }
}

}  // namespace shortcut

// `stored` is a value as it lies in a tuple, of the column for which `kind` was chosen.
[[gnu::always_inline]] inline char* take_shortcut(Shortcut kind, const catalog::Column& column,
                                                  Bytes stored, char* to) {
  using namespace shortcut;
  switch (kind) {
    case Shortcut::none:
      break;
    case Shortcut::boolean:
      *to = stored.front() != std::byte{0} ? 't' : 'f';
      return to + 1;
    case Shortcut::int2:
      return put_number(to, load<std::int16_t>(stored.data()));
    case Shortcut::int4:
      return put_number(to, load<std::int32_t>(stored.data()));
    case Shortcut::int8:
      return put_number(to, load<std::int64_t>(stored.data()));
    case Shortcut::date:
      return put_plain_day(to, load<std::int32_t>(stored.data()));
    case Shortcut::timestamp:
    case Shortcut::timestamptz:
      to = put_plain_instant(to, load<std::int64_t>(stored.data()));
      return to == nullptr || kind == Shortcut::timestamp ? to : std::copy_n("+00", 3, to);
    case Shortcut::text:
      // A varchar's modifier is its greatest length plus a long header. Without one it is -1.
      if (short_varlena_size(stored.front()) == 0 ||
          stored.size() - 1 + kVarlenaHeaderSize > static_cast<std::uint32_t>(column.modifier))
        break;
      return put_plain_text(to, stored.subspan(1));
  }
  return nullptr;
}

}  // namespace pgpvac::row_export
