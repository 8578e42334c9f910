#include "index/gin/leaves.hpp"

#include <fmt/core.h>

#include "index/gin/posting_list.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::gin {
namespace {

// A tuple on a leaf of the entry tree. The TID in its header points to no row. Either its offset
// number is kTreePosting, and its block number is the root of a posting tree; or the offset number
// counts the TIDs of a posting list, and the block number says where in the tuple that list starts.
//
// The column number, the key and the null category lie before the list, and are copied without
// being understood.
class EntryTuple {
 public:
  EntryTuple(PageView page, OffsetNumber offset) : tuple_(page, offset), tid_(tuple_.tid()) {}

  Bytes bytes() const { return tuple_.bytes(); }
  bool has_tree() const { return tid_.offset == kTreePosting; }
  BlockNumber root() const { return tid_.block; }
  std::size_t tid_count() const { return has_tree() ? 0 : tid_.offset; }
  ListForm form() const {
    return (tid_.block.value & kCompressedBit) != 0 ? ListForm::compressed : ListForm::plain;
  }

  Bytes list() const {
    if (tid_count() == 0) return {};
    const std::size_t plain_size = form() == ListForm::plain ? tid_count() * kTidSize : 0;
    if (list_start() < kIndexTupleHeaderSize || list_start() + plain_size > bytes().size()) {
      throw Damage(ProblemCode::index_page, "the posting list lies outside its tuple");
    }
    const Bytes rest = bytes().subspan(list_start());
    return form() == ListForm::plain ? rest.first(plain_size) : first_compressed_list(rest);
  }

  // Adds a copy of this tuple that holds only `tids`. The tuple stays even if there are none, as it
  // does in the server, because the last key of a page also serves as the page's high key.
  void add_with(std::span<const Tid> tids, PageBuilder& builder) const {
    Page buffer;
    std::byte* const to = buffer.data();
    std::memcpy(to, bytes().data(), list_start());
    const std::size_t used = list_start() + encode_list(tids, form(), to + list_start());
    const std::size_t size = align_up(used, kMaxAlign);
    std::memset(to + used, 0, size - used);
    store_tid(to, {tid_.block, static_cast<OffsetNumber>(tids.size())});
    store(to + IndexTuple::kInfoAt,
          static_cast<std::uint16_t>((tuple_.info() & ~IndexTuple::kSizeMask) | size));
    builder.add({to, size});
  }

 private:
  static constexpr OffsetNumber kTreePosting = 0xFFFF;         // GIN_TREE_POSTING, ginblock.h
  static constexpr std::uint32_t kCompressedBit = 0x80000000;  // GIN_ITUP_COMPRESSED

  std::size_t list_start() const { return tid_.block.value & ~kCompressedBit; }

  IndexTuple tuple_;
  Tid tid_;
};

// Adds one list for each tuple, so that list n belongs to offset n + 1. The list is empty for a
// tuple that points to a posting tree.
void decode_entry_leaf(PageView page, PageLists& lists) {
  const OffsetNumber last = checked_last_offset(page);
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    try {
      const EntryTuple tuple(page, offset);
      lists.add(tuple.list(), tuple.form());
      const std::size_t decoded = lists.tids(offset - 1).size();
      if (decoded != tuple.tid_count()) {
        throw Damage(ProblemCode::index_page,
                     fmt::format("the tuple claims {} TIDs, but its posting list holds {}",
                                 tuple.tid_count(), decoded));
      }
    } catch (const Damage& damage) {
      throw damage.at_offset(offset);
    }
  }
}

void rebuild_entry_leaf(PageView page, PageLists& lists, Page& edited) {
  PageBuilder builder(page, edited);
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const EntryTuple tuple(page, offset);
    const std::span<const Tid> survivors = lists.take_survivors(offset - 1);
    if (survivors.size() == tuple.tid_count()) {
      builder.add(tuple.bytes());
    } else {
      tuple.add_with(survivors, builder);
    }
  }
  builder.finish();
}

// A compressed leaf holds a series of short lists, called segments. An uncompressed one holds a
// single array.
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
  (role == Role::entry_leaf ? decode_entry_leaf : decode_posting_leaf)(page, lists);
}

}  // namespace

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
