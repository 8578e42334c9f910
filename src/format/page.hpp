// The page layout that every relation shares.
//
//   0 lsn (high half first)   8 checksum   10 flags   12 lower   14 upper   16 special
//   18 size and layout version   20 prune_xid   24 line pointers ... lower
//   lower ... upper: the hole   upper ... special: tuples   special ... 8192: the method's own
#pragma once

#include <array>

#include "base/bytes.hpp"
#include "format/types.hpp"

namespace pgpvac {

inline constexpr std::size_t kPageSize = 8192;
inline constexpr std::size_t kPageHeaderSize = 24;
inline constexpr std::size_t kMaxAlign = 8;
inline constexpr std::uint16_t kPageSizeAndVersion = kPageSize | 4;

namespace page_flag {
inline constexpr std::uint16_t kHasFreeLines = 0x1;
inline constexpr std::uint16_t kFull = 0x2;
inline constexpr std::uint16_t kAllVisible = 0x4;
}  // namespace page_flag

enum class LineState : std::uint8_t { unused, normal, redirect, dead };

// Bits 0-14: where the tuple is, or a redirect's target. 15-16: state. 17-31: length.
struct LinePointer {
  std::uint32_t bits = 0;

  static constexpr LinePointer make(LineState state, std::size_t position = 0,
                                    std::size_t length = 0) {
    return {static_cast<std::uint32_t>(position | static_cast<std::size_t>(state) << 15 |
                                       length << 17)};
  }
  constexpr std::uint16_t position() const { return bits & 0x7FFF; }
  constexpr LineState state() const { return static_cast<LineState>(bits >> 15 & 3); }
  constexpr std::uint16_t length() const { return static_cast<std::uint16_t>(bits >> 17); }
  constexpr std::size_t aligned_length() const { return ((bits >> 17) + 7) & ~7U; }
  constexpr LinePointer moved_to(std::size_t place) const {
    return {(bits & ~0x7FFFU) | static_cast<std::uint32_t>(place)};
  }
};

// Copies an item from one page to another without a call. It goes backward in whole steps, and so
// touches up to kStep - 8 bytes before both places as well. The page's header keeps those inside.
template <std::ptrdiff_t kStep>
void copy_item(std::byte* to, const std::byte* from, std::size_t aligned_length) {
  // Memory is idle while a page is rebuilt. The checksum has asked for the next page already.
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

// A TID on disk: the block's high half, its low half, the offset.
inline constexpr std::size_t kTidSize = 6;
inline Tid load_tid(const std::byte* at) {
  return {{std::rotl(load<std::uint32_t>(at), 16)}, load<OffsetNumber>(at + 4)};
}
inline void store_tid(std::byte* at, Tid tid) {
  store(at, std::rotl(tid.block.value, 16));
  store(at + 4, tid.offset);
}

// 8192 bytes that someone else owns. Only header fields may be read before verify_page().
class PageView {
 public:
  explicit PageView(const std::byte* data) : data_(data) {}

  const std::byte* data() const { return data_; }
  Bytes bytes() const { return {data_, kPageSize}; }

  Lsn lsn() const { return {std::rotl(load<std::uint64_t>(data_), 32)}; }
  std::uint16_t checksum() const { return load<std::uint16_t>(data_ + 8); }
  std::uint16_t flags() const { return load<std::uint16_t>(data_ + 10); }
  std::uint16_t lower() const { return load<std::uint16_t>(data_ + 12); }
  std::uint16_t upper() const { return load<std::uint16_t>(data_ + 14); }
  std::uint16_t special() const { return load<std::uint16_t>(data_ + 16); }
  std::uint16_t size_and_version() const { return load<std::uint16_t>(data_ + 18); }
  Xid prune_xid() const { return load<Xid>(data_ + 20); }

  // Never initialised: the relation was extended and the page not used.
  bool is_new() const { return upper() == 0; }
  Bytes special_area() const { return bytes().subspan(special()); }

  OffsetNumber last_offset() const {
    return lower() <= kPageHeaderSize ? 0
                                      : static_cast<OffsetNumber>((lower() - kPageHeaderSize) / 4);
  }
  // `offset` lies in 1..last_offset().
  LinePointer line_pointer(OffsetNumber offset) const {
    return load<LinePointer>(data_ + kPageHeaderSize - 4 + std::size_t{offset} * 4);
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

  void set_lsn(Lsn lsn) { store(data(), std::rotl(lsn.value, 32)); }
  void set_checksum(std::uint16_t checksum) { store(data() + 8, checksum); }
  void set_flags(std::uint16_t flags) { store(data() + 10, flags); }
  void set_lower(std::size_t lower) { store(data() + 12, static_cast<std::uint16_t>(lower)); }
  void set_upper(std::size_t upper) { store(data() + 14, static_cast<std::uint16_t>(upper)); }
  void set_prune_xid(Xid xid) { store(data() + 20, xid); }
  void set_line_pointer(OffsetNumber offset, LinePointer pointer) {
    store(data() + kPageHeaderSize - 4 + std::size_t{offset} * 4, pointer);
  }
};
static_assert(sizeof(Page) == kPageSize);

// Damage unless the page is all zero, or has a possible header and, where the cluster has
// checksums, the right one.
void verify_page(PageView page, BlockNumber block, bool checksums);
// Damage if the page claims a change that comes after the WAL's last record.
void verify_lsn(PageView page, Lsn last_record);

}  // namespace pgpvac
