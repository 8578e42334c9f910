#include "index/rum/posting_leaf.hpp"

#include <algorithm>

namespace pgpvac::index::rum {
namespace {

// RumDataLeafItemIndex. It names an item, and has the state of a reader that is about to decode it.
struct Signpost {
  std::array<std::byte, kTidSize> tid_before{};  // iptr, with kNullInfoFlag if TIDs are whole
  std::uint16_t number = 0;                      // offsetNumer, from 1; zero ends the signposts
  std::uint16_t position = 0;                    // pageOffset
  std::array<std::byte, 6> padding{};
  std::uint64_t info_before = 0;  // addInfo, which counts only under order_by_attach
};
constexpr std::size_t kSignpostCount = 32;  // RumDataLeafIndexCount
using Signposts = std::array<Signpost, kSignpostCount>;
constexpr std::size_t kSignpostsAt = kPostingDataStart + kLeafRoom;  // RumPageGetIndexes
static_assert(kSignpostsAt + sizeof(Signposts) == kSpecialStart);

Signpost signpost_to(std::size_t number, const ListReader& reader, const ItemFormat& format) {
  Signpost signpost{.number = static_cast<std::uint16_t>(number),
                    .position = static_cast<std::uint16_t>(reader.position())};
  Tid before = reader.item().tid;
  if (format.has_whole_tids) {
    if (reader.item().info.empty()) before.offset |= kNullInfoFlag;
    signpost.info_before = reader.item().datum();
  }
  store_tid(signpost.tid_before.data(), before);
  return signpost;
}

bool try_decode(PageView page, const ItemFormat& format, PageItems& items) {
  items.clear();
  const auto special = load_special<Special>(page);
  if (page.upper() != kSignpostsAt || page.lower() < kPostingDataStart ||
      page.lower() + special.free_bytes != kSignpostsAt)
    return false;
  const Bytes list = page.bytes().subspan(kPostingDataStart, page.lower() - kPostingDataStart);
  const auto signposts = load<Signposts>(page.data() + kSignpostsAt);
  std::size_t next = 0;
  ListReader reader(list, format);
  for (std::size_t number = 1; number <= special.count; ++number) {
    if (next < kSignpostCount && signposts[next].number == number) {
      const Signpost wanted = signpost_to(number, reader, format);
      const Signpost& found = signposts[next++];
      if (found.position != wanted.position || found.tid_before != wanted.tid_before) return false;
    }
    if (!reader.advance()) return false;
    items.add(reader.item());
  }
  return reader.position() == list.size() &&
         (next == kSignpostCount || signposts[next].number == 0);
}

Damage malformed_leaf() {
  return {ProblemCode::index_page,
          "the items on a leaf of a posting tree do not agree with its count, size and item index"};
}

bool is_same_format(const ItemFormat& one, const ItemFormat& other) {
  return one.info.length == other.info.length && one.info.alignment == other.info.alignment;
}

// Whether a leaf that fits both formats would be edited alike under them.
bool reads_alike(const PageItems& one, const ItemFormat& one_format, const PageItems& other,
                 const ItemFormat& other_format) {
  // A single item stays as it is, or goes as a whole.
  if (one.size() == 1) return one[0].tid == other[0].tid;
  for (std::size_t i = 0; i < one.size(); ++i) {
    const ListItem a = one[i];
    const ListItem b = other[i];
    if (a.tid != b.tid || a.info.data() != b.info.data() || a.info.size() != b.info.size() ||
        a.alignment_in(one_format) != b.alignment_in(other_format))
      return false;
  }
  return true;
}

}  // namespace

void decode_posting_leaf(PageView page, const ItemFormat& format, PageItems& items) {
  if (!try_decode(page, format, items)) throw malformed_leaf();
}

ItemFormat decode_posting_leaf(PageView page, const Layout& layout, PageItems& items) {
  std::optional<ItemFormat> found;
  PageItems rival(page);
  for (const ItemFormat& format : layout.columns()) {
    if (!found) {
      if (try_decode(page, format, items)) found = format;
      continue;
    }
    // A leaf that fits a column without information has only NULLs, which all formats read alike.
    if (format.info.length == 0 || found->info.length == 0 || is_same_format(format, *found))
      continue;
    if (try_decode(page, format, rival) && !reads_alike(items, *found, rival, format)) {
      throw Damage(
          ProblemCode::index_page,
          "a leaf of a posting tree fits two of the index's columns, with different items");
    }
  }
  if (!found) throw malformed_leaf();
  return *found;
}

ListItem seal_leaf(Page& leaf, const ItemFormat& format, const ListEnd& list) {
  Signposts signposts;
  std::size_t next = 0;
  ListReader reader(leaf_room(leaf), format);
  for (std::size_t number = 1; number <= list.count; ++number) {
    // They divide the items into equal parts.
    if (number * (kSignpostCount + 1) > (next + 1) * list.count)
      signposts.at(next++) = signpost_to(number, reader, format);
    reader.advance();
  }
  store(leaf.data() + kSignpostsAt, signposts);
  std::ranges::fill(leaf_room(leaf).subspan(list.size), std::byte{});
  leaf.set_lower(kPostingDataStart + list.size);
  leaf.set_upper(kSignpostsAt);
  change_special(leaf, [&](Special& special) {
    special.count = list.count;
    special.free_bytes = static_cast<std::uint16_t>(kLeafRoom - list.size);
  });
  return reader.item();
}

}  // namespace pgpvac::index::rum
