#include "index/rum/leaves.hpp"

#include "index/rum/entry_tuple.hpp"
#include "index/rum/posting_leaf.hpp"

namespace pgpvac::index::rum {
namespace {

// Encodes the live ones among `count` items from `first` on. They fit where all of them did.
ListEnd write_survivors(const PageItems& items, std::size_t first, std::size_t count,
                        const ItemFormat& format, MutableBytes room) {
  ListEnd list;
  for (std::size_t i = first; i < first + count; ++i) {
    if (!items.is_dead(i) && !try_append(items[i], format, room, list)) throw_overlapping_tuples();
  }
  return list;
}

bool has_dead(const PageItems& items, std::size_t first, std::size_t count) {
  for (std::size_t i = first; i < first + count; ++i) {
    if (items.is_dead(i)) return true;
  }
  return false;
}

Sweep count_dead(PageItems& items, tidset::Reader& dead) {
  const std::uint32_t removed = items.find_dead(dead);
  return {.removed = removed, .remaining = items.size() - removed};
}

}  // namespace

// A key without items stays, because the last key of a page also serves as its high key.
Sweep sweep_entry_leaf(const Layout& layout, PageView page, tidset::Reader& dead, Page& edited) {
  PageItems items(page);
  const OffsetNumber last = checked_last_offset(page);
  for (OffsetNumber offset = 1; offset <= last; ++offset)
    EntryTuple(layout, page, offset).decode(items);
  Sweep sweep = count_dead(items, dead);
  if (sweep.removed == 0) return sweep;

  PageBuilder builder(page, edited);
  EntryBuffer buffer;
  std::size_t first = 0;
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const EntryTuple tuple(layout, page, offset);
    if (has_dead(items, first, tuple.item_count())) {
      const ListEnd list = write_survivors(items, first, tuple.item_count(), tuple.format(),
                                           tuple.list_room(buffer));
      builder.add(tuple.with_list(list, buffer));
    } else {
      builder.add(tuple.bytes());
    }
    first += tuple.item_count();
  }
  builder.finish();
  sweep.record = full_page_images_record();
  return sweep;
}

Sweep sweep_posting_leaf(const Layout& layout, PageView page, tidset::Reader& dead, Page& edited) {
  PageItems items(page);
  const ItemFormat format = decode_posting_leaf(page, layout, items);
  Sweep sweep = count_dead(items, dead);
  const auto special = load_special<Special>(page);
  if (sweep.remaining == 0 && special.left != kNoBlock && special.right != kNoBlock) {
    sweep.state = PageState::removable;
  } else if (sweep.removed > 0) {
    std::memcpy(edited.data(), page.data(), kPostingDataStart);
    store_special(edited, special);
    seal_leaf(edited, format, write_survivors(items, 0, items.size(), format, leaf_room(edited)));
    sweep.record = full_page_images_record();
  }
  return sweep;
}

void list_leaf(const Layout& layout, Role role, PageView page, std::vector<Entry>& entries) {
  PageItems items(page);
  if (role == Role::posting_leaf) {
    decode_posting_leaf(page, layout, items);
    for (const Tid tid : items.tids()) entries.push_back({tid});
  } else if (role == Role::entry_leaf) {
    const OffsetNumber last = checked_last_offset(page);
    for (OffsetNumber offset = 1; offset <= last; ++offset) {
      const std::size_t first = items.size();
      EntryTuple(layout, page, offset).decode(items);
      for (const Tid tid : items.tids().subspan(first)) entries.push_back({tid, offset});
    }
  }
}

}  // namespace pgpvac::index::rum
