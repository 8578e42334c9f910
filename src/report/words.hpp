// Numbers as a person reads them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pgpvac::report {

// "1,234,567"
std::string grouped(std::uint64_t number);
// "1 table", "2 tables". `plural` is for nouns that do not just take an s.
std::string counted(std::uint64_t number, std::string_view noun, std::string_view plural = {});
// "0.04 s", "12 s", "3 min 5 s", "2 h 10 min"
std::string duration(double seconds);
// The size of so many pages: "15 MB".
std::string size_of_pages(std::uint64_t pages);

}  // namespace pgpvac::report
