// Numbers as text, without the cost of parsing a format.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstring>
#include <string>

namespace pgpvac::row_export {

template <std::integral Integer>
void append_integer(std::string& out, Integer value) {
  std::array<char, 24> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data());
}

// With the fewest digits that read back the same.
template <std::floating_point Float>
void append_float(std::string& out, Float value) {
  if (std::isfinite(value)) {
    std::array<char, 32> text;
    out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data());
  } else {
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
  }
}

// Writes a value below 100 as two digits, and returns their end.
inline char* put_two_digits(char* to, std::uint32_t value) {
  static constexpr auto kPairs = [] {
    std::array<std::array<char, 2>, 100> pairs{};
    for (int i = 0; i < 100; ++i)
      pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
    return pairs;
  }();
  std::memcpy(to, kPairs[value].data(), 2);
  return to + 2;
}

inline char* put_four_digits(char* to, std::uint32_t value) {
  return put_two_digits(put_two_digits(to, value / 100), value % 100);
}

}  // namespace pgpvac::row_export
