#include "format/wal_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace pgpvac {
namespace {

constexpr std::uint16_t kContinuesRecord = 1;  // XLP_FIRST_IS_CONTRECORD, xlog_internal.h
constexpr std::uint16_t kLongHeader = 2;       // XLP_LONG_HEADER
constexpr std::uint16_t kAbandonsRecord = 8;   // XLP_FIRST_IS_OVERWRITE_CONTRECORD
// A segment's name counts in units of 4 GB, then in segments.
constexpr std::uint64_t kNamingUnit = std::uint64_t{1} << 32;

}  // namespace

WalLayout::WalLayout(const Version& version, const ControlFile& control)
    : version_(&version),
      system_identifier_(control.system_identifier()),
      segment_bytes_(control.wal_segment_bytes()),
      timeline_(control.checkpoint().timeline) {}

std::string WalLayout::segment_name(std::uint64_t segment, std::uint32_t timeline) const {
  const std::uint64_t per_unit = kNamingUnit / segment_bytes_;
  return fmt::format("{:08X}{:08X}{:08X}", timeline, segment / per_unit, segment % per_unit);
}

std::optional<std::uint64_t> WalLayout::segment_named(std::string_view name) const {
  if (name.size() != 24 || name.find_first_not_of("0123456789ABCDEF") != std::string_view::npos) {
    return std::nullopt;
  }
  std::uint64_t both = 0;
  std::from_chars(name.data() + 8, name.data() + name.size(), both, 16);
  return both / kNamingUnit * (kNamingUnit / segment_bytes_) + both % kNamingUnit;
}

Lsn WalLayout::advance(Lsn lsn, std::uint64_t bytes) const {
  while (bytes > 0) {
    lsn = skip_header(lsn);
    const std::uint64_t step = std::min(bytes, kPageSize - lsn.value % kPageSize);
    lsn = lsn + step;
    bytes -= step;
  }
  return lsn;
}

void WalLayout::write_page_header(std::byte* into, Lsn page, std::uint32_t continued_bytes) const {
  const bool starts_segment = (page.value & (segment_bytes_ - 1)) == 0;
  store(into, version_->wal_page_magic);
  store(into + 2, static_cast<std::uint16_t>((continued_bytes != 0 ? kContinuesRecord : 0) |
                                             (starts_segment ? kLongHeader : 0)));
  store(into + 4, timeline_);
  store(into + 8, page);
  store(into + 16, std::uint64_t{continued_bytes});
  if (!starts_segment) return;
  store(into + 24, system_identifier_);
  store(into + 32, static_cast<std::uint32_t>(segment_bytes_));
  store(into + 36, std::uint32_t{kPageSize});
}

bool WalLayout::is_header_of(const std::byte* header, Lsn page) const {
  return load<std::uint16_t>(header) == version_->wal_page_magic && load<Lsn>(header + 8) == page;
}

std::uint32_t WalLayout::continued_bytes(const std::byte* header) {
  return (load<std::uint16_t>(header + 2) & kContinuesRecord) != 0
             ? load<std::uint32_t>(header + 16)
             : 0;
}

bool WalLayout::abandons_record(const std::byte* header) {
  return (load<std::uint16_t>(header + 2) & kAbandonsRecord) != 0;
}

std::string to_string(Lsn lsn) {
  return fmt::format("{:X}/{:X}", lsn.value >> 32, lsn.value & 0xFFFFFFFF);
}

}  // namespace pgpvac
