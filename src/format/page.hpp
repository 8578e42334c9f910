// The page layout that every relation shares (bufpage.h). After the header comes the array of line
// pointers, which ends at pd_lower. Then there is free space up to pd_upper, tuples up to
// pd_special, and an area that belongs to the access method.
#pragma once

#include <array>

#include "base/bytes.hpp"
#include "format/types.hpp"

namespace pgpvac {

inline constexpr std::size_t kPageSize = 8192;          // BLCKSZ, pg_config.h
inline constexpr std::size_t kMaxAlign = 8;             // MAXIMUM_ALIGNOF
inline constexpr std::size_t kPageHeaderSize = 24;      // SizeOfPageHeaderData, bufpage.h
inline constexpr std::uint16_t kPageLayoutVersion = 4;  // PG_PAGE_LAYOUT_VERSION
inline constexpr std::uint16_t kPageSizeAndVersion = kPageSize | kPageLayoutVersion;

// The offsets of the fields of PageHeaderData, bufpage.h
namespace page_field {
inline constexpr std::size_t kLsn = 0;              // pd_lsn, with its high half first
inline constexpr std::size_t kChecksum = 8;         // pd_checksum
inline constexpr std::size_t kFlags = 10;           // pd_flags
inline constexpr std::size_t kLower = 12;           // pd_lower
inline constexpr std::size_t kUpper = 14;           // pd_upper
inline constexpr std::size_t kSpecial = 16;         // pd_special
inline constexpr std::size_t kSizeAndVersion = 18;  // pd_pagesize_version
inline constexpr std::size_t kPruneXid = 20;        // pd_prune_xid
}  // namespace page_field

namespace page_flag {
inline constexpr std::uint16_t kHasFreeLines = 0x1;  // PD_HAS_FREE_LINES, bufpage.h
inline constexpr std::uint16_t kFull = 0x2;          // PD_PAGE_FULL
inline constexpr std::uint16_t kAllVisible = 0x4;    // PD_ALL_VISIBLE
}  // namespace page_flag

// lp_flags, itemid.h
enum class LineState : std::uint8_t {
  unused,    // LP_UNUSED
  normal,    // LP_NORMAL
  redirect,  // LP_REDIRECT
  dead,      // LP_DEAD
};

// ItemIdData, itemid.h. From the low end it holds lp_off, lp_flags and lp_len.
struct LinePointer {
  static constexpr unsigned kStateShift = 15;
  static constexpr unsigned kLengthShift = 17;
  static constexpr std::uint32_t kPositionMask = (1U << kStateShift) - 1;
  static constexpr std::uint32_t kStateMask = (1U << (kLengthShift - kStateShift)) - 1;

  std::uint32_t bits = 0;

  static constexpr LinePointer make(LineState state, std::size_t position = 0,
                                    std::size_t length = 0) {
    return {static_cast<std::uint32_t>(position | static_cast<std::size_t>(state) << kStateShift |
                                       length << kLengthShift)};
  }
  // Where the tuple starts in the page or, for a redirect, the offset number that it leads to.
  constexpr std::uint16_t position() const { return bits & kPositionMask; }
  constexpr LineState state() const {
    return static_cast<LineState>(bits >> kStateShift & kStateMask);
  }
  constexpr std::uint16_t length() const {
    return static_cast<std::uint16_t>(bits >> kLengthShift);
  }
  constexpr std::size_t aligned_length() const { return align_up(length(), kMaxAlign); }
  constexpr LinePointer moved_to(std::size_t place) const {
    return {(bits & ~kPositionMask) | static_cast<std::uint32_t>(place)};
  }
};

// Where in its page a line pointer lies.
constexpr std::size_t line_pointer_position(OffsetNumber offset) {
  return kPageHeaderSize - sizeof(LinePointer) + offset * sizeof(LinePointer);
}

// Copies an item from one page to another, faster than a call of memcpy. It works from the item's
// end toward its start in whole steps, so it also copies up to kStep - 8 bytes that lie before the
// item. They are inside both pages, because no item starts within the page header.
template <std::ptrdiff_t kStep>
void copy_item(std::byte* to, const std::byte* from, std::size_t aligned_length) {
  // Rebuilding a page leaves the memory bus idle, so fetch ahead for the scan. The page after this
  // one was prefetched by page_checksum(), so take the one after that.
  __builtin_prefetch(from + 2 * kPageSize, 0, 2);
  static_assert(kStep - kMaxAlign <= kPageHeaderSize);
  using Step [[gnu::vector_size(kStep)]] = char;
  const auto step_at = [&](std::ptrdiff_t place) {
    Step step;
    std::memcpy(&step, from + place, kStep);
    std::memcpy(to + place, &step, kStep);
  };
  auto left = static_cast<std::ptrdiff_t>(aligned_length) - kStep;
  step_at(left);
  while (left > 0) step_at(left -= kStep);
}

// A TID on disk holds the high half of the block number, its low half, and the offset number.
inline constexpr std::size_t kTidSize = 6;
inline Tid load_tid(const std::byte* at) {
  return {{std::rotl(load<std::uint32_t>(at), 16)}, load<OffsetNumber>(at + sizeof(BlockNumber))};
}
inline void store_tid(std::byte* at, Tid tid) {
  store(at, std::rotl(tid.block.value, 16));
  store(at + sizeof(BlockNumber), tid.offset);
}

// 8192 bytes that someone else owns. Only header fields may be read before verify_page().
class PageView {
 public:
  explicit PageView(const std::byte* data) : data_(data) {}

  const std::byte* data() const { return data_; }
  Bytes bytes() const { return {data_, kPageSize}; }

  Lsn lsn() const { return {std::rotl(load<std::uint64_t>(data_ + page_field::kLsn), 32)}; }
  std::uint16_t checksum() const { return load<std::uint16_t>(data_ + page_field::kChecksum); }
  std::uint16_t flags() const { return load<std::uint16_t>(data_ + page_field::kFlags); }
  std::uint16_t lower() const { return load<std::uint16_t>(data_ + page_field::kLower); }
  std::uint16_t upper() const { return load<std::uint16_t>(data_ + page_field::kUpper); }
  std::uint16_t special() const { return load<std::uint16_t>(data_ + page_field::kSpecial); }
  std::uint16_t size_and_version() const {
    return load<std::uint16_t>(data_ + page_field::kSizeAndVersion);
  }
  Xid prune_xid() const { return load<Xid>(data_ + page_field::kPruneXid); }

  // The relation was extended by this page, but it was never initialised. PageIsNew, bufpage.h
  bool is_new() const { return upper() == 0; }
  Bytes special_area() const { return bytes().subspan(special()); }

  OffsetNumber last_offset() const {
    return lower() <= kPageHeaderSize
               ? 0
               : static_cast<OffsetNumber>((lower() - kPageHeaderSize) / sizeof(LinePointer));
  }
  // `offset` lies in 1..last_offset().
  LinePointer line_pointer(OffsetNumber offset) const {
    return load<LinePointer>(data_ + line_pointer_position(offset));
  }
  // The bytes behind a line pointer. Damage unless `offset` exists and they are aligned, at least
  // `least_length` long, and inside the tuple area.
  Bytes item(OffsetNumber offset, std::size_t least_length) const {
    if (offset == 0 || offset > last_offset()) throw_bad_item(offset);
    const LinePointer pointer = line_pointer(offset);
    if (pointer.position() < upper() || pointer.position() % kMaxAlign != 0 ||
        pointer.length() < least_length || pointer.position() + pointer.length() > special()) {
      throw_bad_item(offset);
    }
    return {data_ + pointer.position(), pointer.length()};
  }

  [[noreturn]] void throw_bad_item(OffsetNumber offset) const;

 private:
  const std::byte* data_;
};

// A private copy of a page, to edit. It starts out uninitialised.
struct alignas(64) Page {
  std::array<std::byte, kPageSize> bytes;

  std::byte* data() { return bytes.data(); }
  const std::byte* data() const { return bytes.data(); }
  PageView view() const { return PageView(data()); }

  void copy_from(PageView source) { std::memcpy(data(), source.data(), kPageSize); }
  // An empty page with a zeroed special area of that size.
  void initialise(std::size_t special_size);
  // A header without LSN and flags, for a page whose other bytes the caller fills.
  void set_header(std::size_t lower, std::size_t upper, std::size_t special);

  void set_lsn(Lsn lsn) { store(data() + page_field::kLsn, std::rotl(lsn.value, 32)); }
  void set_checksum(std::uint16_t checksum) { store(data() + page_field::kChecksum, checksum); }
  void set_flags(std::uint16_t flags) { store(data() + page_field::kFlags, flags); }
  void set_lower(std::size_t lower) {
    store(data() + page_field::kLower, static_cast<std::uint16_t>(lower));
  }
  void set_upper(std::size_t upper) {
    store(data() + page_field::kUpper, static_cast<std::uint16_t>(upper));
  }
  void set_prune_xid(Xid xid) { store(data() + page_field::kPruneXid, xid); }
  void set_line_pointer(OffsetNumber offset, LinePointer pointer) {
    store(data() + line_pointer_position(offset), pointer);
  }
};
static_assert(sizeof(Page) == kPageSize);

// Damage unless the page is all zero, or has a possible header and, where the cluster has
// checksums, the right one.
void verify_page(PageView page, BlockNumber block, bool checksums);
// Damage if the page claims a change that comes after the WAL's last record.
void verify_lsn(PageView page, Lsn last_record);

// Whether it is the empty page with which a hash index reserves room for buckets, as 10.0 to 10.5
// wrote it: without a checksum. The server never reads it, and it outlasts any upgrade.
bool is_unsummed_placeholder(PageView page);

}  // namespace pgpvac
