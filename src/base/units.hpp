// Values spelled as in PostgreSQL's settings. Each parser gives nothing for text that the server
// would reject, and for infinity.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pgpvac {

inline constexpr std::string_view kSizeUnitNames = "B, kB, MB, GB or TB";
inline constexpr std::string_view kTimeUnitNames = "us, ms, s, min, h or d";

// on, off, true, false, yes, no, 1, 0, or an unambiguous start of one, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

std::optional<double> parse_number(std::string_view text);
// Also "0x1F" and the octal "017". A fraction is rounded, with ties to even.
std::optional<std::int64_t> parse_integer(std::string_view text);

// "64kB", "1.5 GB", or a bare number of `bare_unit_bytes`. Never negative.
std::optional<std::uint64_t> parse_bytes(std::string_view text, std::uint64_t bare_unit_bytes);
// "90s", "2h", or a bare number of `bare_unit_ms`.
std::optional<double> parse_milliseconds(std::string_view text, double bare_unit_ms);

// For integer settings with a unit: the value in that unit, rounded as the server rounds it.
std::optional<std::int64_t> parse_whole_size(std::string_view text, std::uint64_t unit_bytes);
std::optional<std::int64_t> parse_whole_time(std::string_view text, double unit_ms);

}  // namespace pgpvac
