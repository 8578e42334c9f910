#include "modes/export/deep/record_finder.hpp"

#include <algorithm>

#include "format/wal_blocks.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::row_export::deep {
namespace {

// The offsets of the fields of XLogLongPageHeaderData, xlog_internal.h
namespace wal_page_field {
constexpr std::size_t kMagic = 0;              // xlp_magic
constexpr std::size_t kFlags = 2;              // xlp_info
constexpr std::size_t kTimeline = 4;           // xlp_tli
constexpr std::size_t kAddress = 8;            // xlp_pageaddr
constexpr std::size_t kSystemIdentifier = 24;  // xlp_sysid
}  // namespace wal_page_field
constexpr std::uint16_t kHasLongHeader = 2;  // XLP_LONG_HEADER

// No record with rows comes near this, and a commit only with millions of subtransactions.
constexpr std::size_t kLongestWanted = std::size_t{64} << 20;

// `rest` reaches to the end of the page, so it may hold only the first 8 bytes of a header.
bool may_start_record(Lsn lsn, Bytes rest) {
  const std::size_t length = load<std::uint32_t>(rest.data());
  if (length < kRecordHeaderSize || length > kLongestWanted) return false;
  if (rest.size() < kRecordHeaderSize) return true;
  const auto header = load<xlog_record::Header>(rest.data());
  // The record before it is smaller than 1 GB, or ends a segment of at most that size.
  constexpr std::uint64_t kFarthestPrevious = std::uint64_t{2} << 30;
  return header.padding == 0 && header.previous < lsn && header.previous.value % kMaxAlign == 0 &&
         lsn - header.previous < kFarthestPrevious;
}

}  // namespace

std::optional<WalPagePlace> place_of_wal_page(Bytes header, const Version& version) {
  WalPagePlace place{load<std::uint32_t>(&header[wal_page_field::kTimeline]),
                     load<Lsn>(&header[wal_page_field::kAddress])};
  if (load<std::uint16_t>(&header[wal_page_field::kMagic]) != version.wal_page_magic ||
      place.address.value % kPageSize != 0)
    return std::nullopt;
  if ((load<std::uint16_t>(&header[wal_page_field::kFlags]) & kHasLongHeader) != 0)
    place.system_identifier = load<std::uint64_t>(&header[wal_page_field::kSystemIdentifier]);
  return place;
}

void RecordFinder::add_page(PageView page) {
  const std::optional<WalPagePlace> place = place_of_wal_page(page.bytes(), version_);
  if (!place) return begun_.clear();
  std::size_t position = continue_record(
      page, place->address,
      place->system_identifier ? WalLayout::kLongHeaderSize : WalLayout::kShortHeaderSize);
  next_page_ = place->address + kPageSize;

  // After damage, each aligned place is tried until a record is found again.
  for (bool is_searching = false; position < kPageSize;) {
    const Lsn lsn = place->address + position;
    const Bytes rest = page.bytes().subspan(position);
    const std::size_t length = may_start_record(lsn, rest) ? load<std::uint32_t>(rest.data()) : 0;
    if (length > rest.size() && begun_.empty()) {
      begun_at_ = lsn;
      begun_.assign(rest.begin(), rest.end());
      // Only the next page can confirm it, so a search goes on in case it is false.
      if (!is_searching) return;
    }
    is_searching = length == 0 || length > rest.size() || !offer(lsn, rest.first(length));
    if (!is_searching) begun_.clear();
    position += is_searching ? kMaxAlign : align_up(length, kMaxAlign);
  }
}

// Takes what the page holds of a record from an earlier page, and returns the position after that.
std::size_t RecordFinder::continue_record(PageView page, Lsn address, std::size_t position) {
  const std::size_t missing = WalLayout::continued_bytes(page.data());
  const Bytes part = page.bytes().subspan(position, std::min(missing, kPageSize - position));
  if (begun_.empty() || address != next_page_ ||
      begun_.size() + missing != load<std::uint32_t>(begun_.data())) {
    begun_.clear();
  } else {
    begun_.insert(begun_.end(), part.begin(), part.end());
    if (part.size() == missing) {
      offer(begun_at_, begun_);
      begun_.clear();
    }
  }
  return align_up(position + part.size(), kMaxAlign);
}

bool RecordFinder::offer(Lsn lsn, Bytes record) {
  if (!has_valid_crc(record)) return false;
  if (previous_record(record) != last_record_) ++stretch_;
  last_record_ = lsn;
  visit_({lsn, stretch_, record});
  return true;
}

}  // namespace pgpvac::row_export::deep
