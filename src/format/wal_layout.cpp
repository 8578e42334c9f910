#include "format/wal_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace pgpvac {
namespace {

constexpr std::uint16_t kContinuesRecord = 1;  // XLP_FIRST_IS_CONTRECORD, xlog_internal.h
constexpr std::uint16_t kLongHeader = 2;       // XLP_LONG_HEADER
constexpr std::uint16_t kAbandonsRecord = 8;   // XLP_FIRST_IS_OVERWRITE_CONTRECORD

// XLogPageHeaderData, xlog_internal.h
struct PageHeader {
  std::uint16_t magic;            // xlp_magic
  std::uint16_t flags;            // xlp_info
  std::uint32_t timeline;         // xlp_tli
  Lsn address;                    // xlp_pageaddr
  std::uint32_t continued_bytes;  // xlp_rem_len
  std::uint32_t padding;
};
static_assert(sizeof(PageHeader) == WalLayout::kShortHeaderSize);

// What XLogLongPageHeaderData adds.
struct SegmentHeader {
  std::uint64_t system_identifier;  // xlp_sysid
  std::uint32_t segment_bytes;      // xlp_seg_size
  std::uint32_t page_bytes;         // xlp_xlog_blcksz
};
static_assert(sizeof(PageHeader) + sizeof(SegmentHeader) == WalLayout::kLongHeaderSize);

// A segment's name is three hexadecimal numbers: the timeline, the position in units of 4 GB, and
// the segment within that unit.
constexpr std::size_t kNameSize = 24;  // XLOG_FNAME_LEN
constexpr std::size_t kTimelineDigits = 8;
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
  if (name.size() != kNameSize ||
      name.find_first_not_of("0123456789ABCDEF") != std::string_view::npos) {
    return std::nullopt;
  }
  std::uint64_t both = 0;
  std::from_chars(name.data() + kTimelineDigits, name.data() + name.size(), both, 16);
  return both / kNamingUnit * (kNamingUnit / segment_bytes_) + both % kNamingUnit;
}

std::uint32_t WalLayout::timeline_named(std::string_view name) {
  std::uint32_t timeline = 0;
  std::from_chars(name.data(), name.data() + kTimelineDigits, timeline, 16);
  return timeline;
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
  const auto flags = static_cast<std::uint16_t>((continued_bytes != 0 ? kContinuesRecord : 0) |
                                                (starts_segment ? kLongHeader : 0));
  store(into, PageHeader{version_->wal_page_magic, flags, timeline_, page, continued_bytes, 0});
  if (!starts_segment) return;
  store(into + sizeof(PageHeader),
        SegmentHeader{system_identifier_, static_cast<std::uint32_t>(segment_bytes_), kPageSize});
}

bool WalLayout::is_header_of(const std::byte* header, Lsn page) const {
  const auto fields = load<PageHeader>(header);
  return fields.magic == version_->wal_page_magic && fields.address == page;
}

std::optional<SegmentIdentity> WalLayout::identity_in(const std::byte* header) {
  const auto page = load<PageHeader>(header);
  const auto segment = load<SegmentHeader>(header + sizeof page);
  if ((page.flags & kLongHeader) == 0 || segment.page_bytes != kPageSize ||
      !ControlFile::is_possible_wal_segment(segment.segment_bytes)) {
    return std::nullopt;
  }
  return SegmentIdentity{page.magic, segment.system_identifier, segment.segment_bytes};
}

bool WalLayout::begins_segment(const std::byte* header, std::uint64_t segment) const {
  const std::optional<SegmentIdentity> identity = identity_in(header);
  return identity && identity->system_identifier == system_identifier_ &&
         identity->segment_bytes == segment_bytes_ && is_header_of(header, start_of(segment));
}

std::uint32_t WalLayout::timeline_in(const std::byte* header) {
  return load<PageHeader>(header).timeline;
}

std::uint32_t WalLayout::continued_bytes(const std::byte* header) {
  const auto fields = load<PageHeader>(header);
  return (fields.flags & kContinuesRecord) != 0 ? fields.continued_bytes : 0;
}

bool WalLayout::abandons_record(const std::byte* header) {
  return (load<PageHeader>(header).flags & kAbandonsRecord) != 0;
}

std::string to_string(Lsn lsn) {
  return fmt::format("{:X}/{:X}", lsn.value >> 32, static_cast<std::uint32_t>(lsn.value));
}

}  // namespace pgpvac
