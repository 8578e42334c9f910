#include "index/rum/item_list.hpp"

#include <algorithm>

#include "format/varlena.hpp"

namespace pgpvac::index::rum {
namespace {

constexpr unsigned kGoesOn = 0x80;   // HIGHBIT
constexpr unsigned kNullBit = 0x40;  // SEVENTHBIT
constexpr unsigned kBitsPerByte = 7;
constexpr unsigned kLongestNumber = 5;  // bytes
using TidBytes = std::array<std::byte, 2 * kLongestNumber>;

// The last byte takes what is left of the number once that is below `last_byte_limit`.
std::byte* write_number(std::uint32_t number, unsigned last_byte_limit, std::byte* to) {
  for (; number >= last_byte_limit; number >>= kBitsPerByte)
    *to++ = static_cast<std::byte>(number | kGoesOn);
  *to++ = static_cast<std::byte>(number);
  return to;
}

// Returns the number of bytes.
std::size_t write_tid(const ListItem& item, const ItemFormat& format, Tid last, TidBytes& to) {
  if (format.has_whole_tids) {
    Tid flagged = item.tid;
    if (item.info.empty()) flagged.offset |= kNullInfoFlag;
    store_tid(to.data(), flagged);
    return kTidSize;
  }
  std::byte* end = write_number(item.tid.block.value - last.block.value, kGoesOn, to.data());
  end = write_number(item.tid.offset, kNullBit, end);
  if (item.info.empty()) end[-1] |= std::byte{kNullBit};
  return static_cast<std::size_t>(end - to.data());
}

// The size of the varlena that `rest` starts with, or zero if no index can hold that value.
std::size_t inline_varlena_size(Bytes rest) {
  constexpr std::byte kExternal{0x01};  // VARATT_IS_1B_E
  if (rest.empty() || rest[0] == kExternal) return 0;
  if (const std::size_t size = short_varlena_size(rest[0])) return size;
  if (rest.size() < kVarlenaHeaderSize) return 0;
  const std::size_t size = load<std::uint32_t>(rest.data()) >> 2;  // VARSIZE_4B
  return size >= kVarlenaHeaderSize ? size : 0;
}

// A varlena with a header of one byte is not aligned. That byte is odd, and padding is zero.
std::size_t alignment_at(Bytes rest, ColumnLayout layout) {
  const bool is_short = layout.length == ColumnLayout::kVarlena && !rest.empty() &&
                        (rest[0] & std::byte{1}) != std::byte{};
  return is_short ? 1 : layout.alignment;
}

template <typename Signed>
std::uint64_t widened(Bytes value) {
  return static_cast<std::uint64_t>(std::int64_t{load<Signed>(value.data())});
}

}  // namespace

std::size_t ListItem::alignment_in(const ItemFormat& format) const {
  return info.empty() ? 1 : alignment_at(info, format.info);
}

std::uint64_t ListItem::datum() const {
  // clang-format off
  switch (info.size()) {
    case 1: return widened<std::int8_t>(info);
    case 2: return widened<std::int16_t>(info);
    case 4: return widened<std::int32_t>(info);
    case 8: return widened<std::int64_t>(info);
    default: return 0;
  }
  // clang-format on
}

bool ListReader::read_number(unsigned last_byte_mask, std::uint64_t& number) {
  number = 0;
  for (unsigned i = 0; i < kLongestNumber && position_ < bytes_.size(); ++i) {
    const auto byte = std::to_integer<unsigned>(bytes_[position_++]);
    const bool goes_on = (byte & kGoesOn) != 0;
    number |= std::uint64_t{byte & (goes_on ? kGoesOn - 1 : last_byte_mask)} << i * kBitsPerByte;
    if (!goes_on) return true;
  }
  return false;
}

bool ListReader::read_tid() {
  std::uint64_t block = 0;
  std::uint64_t offset = 0;
  if (format_.has_whole_tids) {
    if (position_ + kTidSize > bytes_.size()) return false;
    const Tid flagged = load_tid(&bytes_[position_]);
    position_ += kTidSize;
    block = flagged.block.value;
    offset = flagged.offset & (kNullInfoFlag - 1U);
    has_info_ = offset == flagged.offset;
  } else {
    if (!read_number(kGoesOn - 1, block) || !read_number(kNullBit - 1, offset)) return false;
    if (block == 0 && offset <= item_.tid.offset) return false;
    block += item_.tid.block.value;
    has_info_ = (std::to_integer<unsigned>(bytes_[position_ - 1]) & kNullBit) == 0;
  }
  item_.tid = {{static_cast<std::uint32_t>(block)}, static_cast<OffsetNumber>(offset)};
  return block < kNoBlock.value && offset != 0 && offset <= kMaxHeapOffset;
}

bool ListReader::read_info() {
  item_.info = {};
  if (!has_info_) return true;
  const std::size_t start =
      align_up(position_, alignment_at(bytes_.subspan(position_), format_.info));
  if (start > bytes_.size()) return false;
  const bool is_varlena = format_.info.length == ColumnLayout::kVarlena;
  if (is_varlena && !all_zero(bytes_.subspan(position_, start - position_))) return false;
  const Bytes rest = bytes_.subspan(start);
  const std::size_t size =
      is_varlena ? inline_varlena_size(rest) : static_cast<std::size_t>(format_.info.length);
  if (size == 0 || size > rest.size()) return false;
  item_.info = rest.first(size);
  position_ = start + size;
  return true;
}

bool try_append(const ListItem& item, const ItemFormat& format, MutableBytes room, ListEnd& end) {
  TidBytes tid;
  const std::size_t tid_size = write_tid(item, format, end.last_tid, tid);
  const std::size_t info_start = align_up(end.size + tid_size, item.alignment_in(format));
  const std::size_t size = info_start + item.info.size();
  if (size > room.size()) return false;
  std::byte* const padding = std::copy_n(tid.data(), tid_size, room.data() + end.size);
  std::fill(padding, room.data() + info_start, std::byte{});
  std::ranges::copy(item.info, room.data() + info_start);
  end = {item.tid, static_cast<std::uint16_t>(size), static_cast<std::uint16_t>(end.count + 1)};
  return true;
}

}  // namespace pgpvac::index::rum
