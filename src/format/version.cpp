#include "format/version.hpp"

#include <array>

#include "pgpvac/options.hpp"

namespace pgpvac {
namespace {

constexpr auto kVersions = std::to_array<Version>({
    {13, 1300, 202007201, 0xD106},
    {14, 1300, 202107181, 0xD10D},
    {15, 1300, 202209061, 0xD110},
    {16, 1300, 202307071, 0xD113},
    {17, 1700, 202406281, 0xD116},
    {18, 1800, 202506291, 0xD118},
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

}  // namespace pgpvac
