#include "format/version.hpp"

#include <array>
#include <charconv>

#include "pgpvac/options.hpp"

namespace pgpvac {
namespace {

constexpr auto kVersions = std::to_array<Version>({
    {9, "9.6", 960, 201608131, 0xD093},
    {10, "10", 1002, 201707211, 0xD097},
    {11, "11", 1100, 201809051, 0xD098},
    {12, "12", 1201, 201909212, 0xD101},
    {13, "13", 1300, 202007201, 0xD106},
    {14, "14", 1300, 202107181, 0xD10D},
    {15, "15", 1300, 202209061, 0xD110},
    {16, "16", 1300, 202307071, 0xD113},
    {17, "17", 1700, 202406281, 0xD116},
    {18, "18", 1800, 202506291, 0xD118},
});
static_assert(kVersions.front().major == kOldestMajor && kVersions.back().major == kNewestMajor);

}  // namespace

std::span<const Version> supported_versions() {
  return kVersions;
}

const Version* find_version(int major) {
  for (const Version& version : kVersions) {
    if (version.major == major) return &version;
  }
  return nullptr;
}

const Version* find_version(std::string_view text) {
  const std::string_view name = major_name_in(text);
  for (const Version& version : kVersions) {
    if (version.name == name) return &version;
  }
  return nullptr;
}

std::string_view major_name_in(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::size_t end = text.find_first_not_of(kDigits);
  // Before 10, the second number was a part of the major.
  if (end == 1 && text[end] == '.') end = text.find_first_not_of(kDigits, end + 1);
  return text.substr(0, end);
}

bool is_newer_than_supported(std::string_view text) {
  int major = 0;
  std::from_chars(text.data(), text.data() + text.size(), major);
  return major > kNewestMajor;
}

}  // namespace pgpvac
