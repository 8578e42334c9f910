#include "index/gin/leaves.hpp"

#include "index/gin/entry_tuple.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::gin {
namespace {

// Adds a copy of the tuple that holds only `tids`. The tuple stays even if there are none, as it
// does in the server, because the last key of a page also serves as the page's high key.
void add_with_tids(const EntryTuple& tuple, std::span<const Tid> tids, PageBuilder& builder) {
  Page buffer;
  const Bytes key = tuple.key();
  const std::size_t list_size = encode_list(tids, tuple.form(), buffer.data() + key.size());
  builder.add(form_list_entry(key, tuple.form(), tids.size(), list_size, buffer.data()));
}

void rebuild_entry_leaf(PageView page, PageLists& lists, Page& edited) {
  PageBuilder builder(page, edited);
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const EntryTuple tuple(page, offset);
    const std::span<const Tid> survivors = lists.take_survivors(offset - 1);
    if (survivors.size() == tuple.tid_count()) {
      builder.add(tuple.bytes());
    } else {
      add_with_tids(tuple, survivors, builder);
    }
  }
  builder.finish();
}

// Each segment is encoded anew from its own survivors, so none grows. Segments that have become
// small are not merged; the server does that when it next inserts into the page.
void rebuild_posting_leaf(PageView page, PageLists& lists, Page& edited) {
  auto special = load_special<Special>(page);
  const ListForm form = special.has(flag::kCompressed) ? ListForm::compressed : ListForm::plain;
  std::memcpy(edited.data(), page.data(), kPostingDataStart);
  std::size_t size = 0;
  for (std::size_t i = 0; i < lists.list_count(); ++i) {
    size += encode_list(lists.take_survivors(i), form, edited.data() + kPostingDataStart + size);
  }
  cut_posting_data(edited, size);
  if (form == ListForm::plain) special.count = static_cast<std::uint16_t>(size / kTidSize);
  if (size == 0) special.flags |= flag::kCompressed;
  store_special(edited, special);
}

void decode_leaf(Role role, PageView page, PageLists& lists) {
  if (role == Role::entry_leaf) {
    decode_entries(page, 1, checked_last_offset(page), lists);
  } else {
    decode_posting_leaf(page, lists);
  }
}

}  // namespace

void decode_posting_leaf(PageView page, PageLists& lists) {
  Bytes rest = posting_data(page);
  if (!load_special<Special>(page).has(flag::kCompressed)) {
    lists.add(rest, ListForm::plain);
    return;
  }
  for (std::size_t i = 0; !rest.empty(); ++i) {
    const Bytes segment = first_compressed_list(rest);
    lists.add(segment, ListForm::compressed);
    if (i > 0 && lists.tids(i).front() <= lists.tids(i - 1).back()) {
      throw Damage(ProblemCode::index_page, "the segments of a posting tree's leaf do not rise");
    }
    rest = rest.subspan(segment.size());
  }
}

Sweep sweep_leaf(Role role, PageView page, tidset::Reader& dead, Page& edited) {
  PageLists lists;
  decode_leaf(role, page, lists);
  Sweep sweep;
  sweep.removed = lists.find_dead(dead);
  sweep.remaining = lists.tid_count() - sweep.removed;
  if (sweep.removed > 0) {
    (role == Role::entry_leaf ? rebuild_entry_leaf : rebuild_posting_leaf)(page, lists, edited);
    sweep.record = full_page_images_record();
  }
  // The rightmost leaf of a posting tree is never unlinked. That also protects a leaf that is the
  // root.
  const bool is_last = load_special<Special>(page).right == kNoBlock;
  if (role == Role::posting_leaf && sweep.remaining == 0 && !is_last) {
    sweep.state = PageState::removable;
  }
  return sweep;
}

void list_leaf(Role role, PageView page, std::vector<Entry>& entries) {
  PageLists lists;
  decode_leaf(role, page, lists);
  for (std::size_t i = 0; i < lists.list_count(); ++i) {
    const auto offset = static_cast<OffsetNumber>(role == Role::entry_leaf ? i + 1 : 0);
    for (const Tid tid : lists.tids(i)) entries.push_back({tid, offset});
  }
}

std::vector<BlockNumber> posting_roots(PageView page) {
  std::vector<BlockNumber> roots;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const EntryTuple tuple(page, offset);
    if (tuple.has_tree()) roots.push_back(tuple.root());
  }
  return roots;
}

}  // namespace pgpvac::index::gin
