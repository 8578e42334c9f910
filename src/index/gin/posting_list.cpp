#include "index/gin/posting_list.hpp"

#include "base/problem.hpp"

namespace pgpvac::index::gin {
namespace {

constexpr std::size_t kByteCountAt = kTidSize;  // GinPostingList.nbytes, ginblock.h
constexpr std::size_t kListAlignment = 2;       // SHORTALIGN

constexpr unsigned kOffsetBits = 11;  // MaxHeapTuplesPerPageBits, ginpostinglist.c
constexpr unsigned kTidBits = 32 + kOffsetBits;
constexpr std::uint64_t kOffsetMask = (1U << kOffsetBits) - 1;
constexpr unsigned kGroupBits = 7;           // of a difference, in each byte
constexpr std::uint64_t kMoreGroups = 0x80;  // set in a byte if another one follows

[[noreturn]] void throw_bad_list(const char* message) {
  throw Damage(ProblemCode::index_page, message);
}

std::uint64_t pack(Tid tid) {
  return std::uint64_t{tid.block.value} << kOffsetBits | tid.offset;
}

Tid unpack(std::uint64_t packed) {
  return {{static_cast<std::uint32_t>(packed >> kOffsetBits)},
          static_cast<OffsetNumber>(packed & kOffsetMask)};
}

std::uint64_t read_difference(const std::byte*& at, const std::byte* end) {
  std::uint64_t difference = 0;
  for (unsigned shift = 0; at < end && shift < kTidBits; shift += kGroupBits) {
    const auto group = static_cast<std::uint64_t>(*at++);
    difference |= (group & ~kMoreGroups) << shift;
    if (group < kMoreGroups) return difference;
  }
  throw_bad_list("a number in a posting list does not end");
}

Tid* decode_compressed(Bytes list, Tid* to) {
  const Tid first = load_tid(list.data());
  if (first.offset > kOffsetMask) throw_bad_list("a posting list starts with an impossible TID");
  *to++ = first;
  std::uint64_t packed = pack(first);
  const std::byte* at = list.data() + kListHeaderSize;
  const std::byte* const end = at + load<std::uint16_t>(list.data() + kByteCountAt);
  while (at < end) {
    const std::uint64_t difference = read_difference(at, end);
    if (difference == 0) throw_bad_list("a posting list holds a TID twice");
    packed += difference;
    *to++ = unpack(packed);
  }
  if (packed >> kTidBits != 0) throw_bad_list("a posting list runs past the last possible TID");
  return to;
}

Tid* decode_plain(Bytes list, Tid* to) {
  for (std::size_t at = 0; at < list.size(); at += kTidSize, ++to) {
    *to = load_tid(&list[at]);
    if (at > 0 && *to <= to[-1]) throw_bad_list("the TIDs of a posting list do not rise");
  }
  return to;
}

std::size_t size_of_difference(std::uint64_t difference) {
  return divide_up(std::bit_width(difference), kGroupBits);
}

std::byte* write_difference(std::uint64_t difference, std::byte* to) {
  for (; difference >= kMoreGroups; difference >>= kGroupBits) {
    *to++ = static_cast<std::byte>(difference | kMoreGroups);
  }
  *to++ = static_cast<std::byte>(difference);
  return to;
}

Bytes differences_of(const std::byte* list) {
  return {list + kListHeaderSize, load<std::uint16_t>(list + kByteCountAt)};
}

// Records that the list's differences stop at `end`, and pads them.
void end_list_at(std::byte* list, std::byte* end) {
  const auto size = static_cast<std::uint16_t>(end - (list + kListHeaderSize));
  store(list + kByteCountAt, size);
  if (size % kListAlignment != 0) *end = std::byte{0};
}

std::size_t encode_compressed(std::span<const Tid> tids, std::byte* to) {
  std::byte* end = to + kListHeaderSize;
  for (std::size_t i = 1; i < tids.size(); ++i) {
    end = write_difference(pack(tids[i]) - pack(tids[i - 1]), end);
  }
  store_tid(to, tids.front());
  end_list_at(to, end);
  return compressed_size(to);
}

}  // namespace

std::size_t compressed_size(const std::byte* list) {
  return kListHeaderSize + align_up(differences_of(list).size(), kListAlignment);
}

Bytes first_compressed_list(Bytes bytes) {
  if (bytes.size() >= kListHeaderSize) {
    const std::size_t size = compressed_size(bytes.data());
    if (size <= bytes.size()) return bytes.first(size);
  }
  throw_bad_list("a posting list is longer than the room that it has");
}

std::size_t encode_list(std::span<const Tid> tids, ListForm form, std::byte* to) {
  if (tids.empty()) return 0;
  if (form == ListForm::compressed) return encode_compressed(tids, to);
  for (std::size_t i = 0; i < tids.size(); ++i) store_tid(to + i * kTidSize, tids[i]);
  return tids.size() * kTidSize;
}

std::size_t start_list(MutableBytes room, std::span<const Tid> tids) {
  if (room.size() < kListHeaderSize) return 0;
  store_tid(room.data(), tids.front());
  end_list_at(room.data(), room.data() + kListHeaderSize);
  return 1 + extend_list(room, tids.front(), tids.subspan(1));
}

std::size_t extend_list(MutableBytes room, Tid last, std::span<const Tid> tids) {
  constexpr std::size_t kLongestDifference = divide_up(kTidBits, kGroupBits);
  std::byte* end = room.data() + kListHeaderSize + differences_of(room.data()).size();
  const std::byte* const limit = room.data() + room.size() / kListAlignment * kListAlignment;
  std::uint64_t previous = pack(last);
  std::size_t taken = 0;
  for (; taken < tids.size(); ++taken) {
    const std::uint64_t difference = pack(tids[taken]) - previous;
    const auto left = static_cast<std::size_t>(limit - end);
    if (left < kLongestDifference && left < size_of_difference(difference)) break;
    end = write_difference(difference, end);
    previous += difference;
  }
  end_list_at(room.data(), end);
  return taken;
}

bool join_lists(MutableBytes room, Tid last, Bytes next) {
  const std::size_t used = kListHeaderSize + differences_of(room.data()).size();
  const std::uint64_t gap = pack(load_tid(next.data())) - pack(last);
  const Bytes rest = differences_of(next.data());
  if (align_up(used + size_of_difference(gap) + rest.size(), kListAlignment) > room.size()) {
    return false;
  }
  std::byte* const end = write_difference(gap, room.data() + used);
  std::memcpy(end, rest.data(), rest.size());
  end_list_at(room.data(), end + rest.size());
  return true;
}

PageLists::PageLists() {
  starts_[0] = 0;
}

void PageLists::add(Bytes list, ListForm form) {
  if (list_count_ == kMaxLists || tid_count() + list.size() > kMaxTids) {
    throw_bad_list("the posting lists overlap: together they are larger than a page");
  }
  Tid* end = &tids_[tid_count()];
  if (!list.empty()) {
    end = form == ListForm::compressed ? decode_compressed(list, end) : decode_plain(list, end);
  }
  starts_[++list_count_] = static_cast<std::uint16_t>(end - tids_.data());
}

std::uint32_t PageLists::find_dead(tidset::Reader& dead) {
  return static_cast<std::uint32_t>(dead.find(all_tids(), dead_.data()));
}

std::span<const Tid> PageLists::take_survivors(std::size_t list) {
  Tid* const first = &tids_[starts_[list]];
  std::size_t count = 0;
  for (std::size_t i = starts_[list]; i < starts_[list + 1]; ++i) {
    first[count] = tids_[i];
    count += dead_[i] ? 0 : 1;
  }
  return {first, count};
}

}  // namespace pgpvac::index::gin
