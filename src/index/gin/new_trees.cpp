#include "index/gin/new_trees.hpp"

#include <algorithm>

#include "index/gin/level_builder.hpp"

namespace pgpvac::index::gin {
namespace {

struct RightLinkedPages {
  static void set_left(Page& /*page*/, BlockNumber /*left*/) {}
  static void write(PageOutput& output, BlockNumber block, const Page& page, BlockNumber right) {
    output.add(block, page, right);
  }
};

// What differs between the pages of the two kinds of tree.
struct EntryPages : RightLinkedPages {
  using Levels = OpenEntryTree;
  using DownlinkBuffer = EntryBuffer;

  static void start(Page& page, bool is_leaf) { start_page(page, is_leaf ? flag::kLeaf : 0); }

  static bool try_add(Page& page, Bytes tuple) { return try_add_tuple(page, tuple); }

  // A page's last key is also its high key, and the key of its downlink.
  static Bytes downlink_to(BlockNumber block, PageView page, DownlinkBuffer& buffer) {
    const Bytes key = load_special<Special>(page).has(flag::kLeaf)
                          ? EntryTuple(page, page.last_offset()).key()
                          : IndexTuple(page, page.last_offset()).bytes();
    return form_downlink(key, block, buffer.data());
  }
};

struct PostingPages : RightLinkedPages {
  using Levels = OpenPostingLevels;
  using DownlinkBuffer = std::array<std::byte, kPostingItemSize>;

  static constexpr std::size_t kRightBoundAt = kPageHeaderSize;  // GinDataPageGetRightBound

  static void start(Page& page, bool is_leaf) {
    start_page(page, is_leaf ? flag::kData | flag::kLeaf | flag::kCompressed : flag::kData);
    page.set_lower(kPostingDataStart);
  }

  // An inner page takes the right bound of its last child. The caller sets that of a leaf.
  static bool try_add(Page& page, Bytes item) {
    if (item.size() > free_bytes(page.view())) return false;
    std::ranges::copy(item, page.data() + page.view().lower());
    page.set_lower(page.view().lower() + item.size());
    if (auto special = load_special<Special>(page.view()); !special.has(flag::kLeaf)) {
      ++special.count;
      store_special(page, special);
      set_right_bound(page, load_tid(&item[sizeof(BlockNumber)]));
    }
    return true;
  }

  static void set_right_bound(Page& page, Tid bound) {
    store_tid(page.data() + kRightBoundAt, bound);
  }

  static Bytes downlink_to(BlockNumber block, PageView page, DownlinkBuffer& buffer) {
    store_tid(buffer.data(), {block, 0});  // the block number has the form that it has in a TID
    store_tid(&buffer[sizeof(BlockNumber)], load_tid(page.data() + kRightBoundAt));
    return buffer;
  }
};

}  // namespace

void EntryTreeBuilder::add_to_new_leaf(Bytes tuple) {
  LevelBuilder<EntryPages>(tree_, output_).add(0, tuple);
}

void EntryTreeBuilder::finish() {
  LevelBuilder<EntryPages> levels(tree_, output_);
  if (tree_.height == 0) levels.add_level();
  levels.finish(kRootBlock);
}

void PostingTreeBuilder::add(Bytes segment, std::uint32_t tid_count, Tid last_tid,
                             BlockNumber old_block) {
  if (!is_empty() && load_tid(segment.data()) <= tree_.last_tid) {
    throw Damage(ProblemCode::index_structure,
                 "the TIDs of a posting tree do not rise from leaf to leaf", {}, old_block.value);
  }
  add_to_single_list(segment, tid_count);
  Page& leaf = tree_.levels.pages[0];
  if (is_empty() || !try_join_last_segment(segment)) {
    LevelBuilder<PostingPages>(tree_.levels, output_).add(0, segment);
    tree_.last_segment_start = static_cast<std::uint32_t>(leaf.view().lower() - segment.size());
  }
  PostingPages::set_right_bound(leaf, last_tid);
  tree_.last_tid = last_tid;
}

void PostingTreeBuilder::add_to_single_list(Bytes segment, std::uint32_t tid_count) {
  if (is_empty()) {
    std::ranges::copy(segment, tree_.single_list.begin());
    tree_.single_list_count = tid_count;
  } else if (tree_.single_list_count > 0) {
    const bool fits = join_lists(tree_.single_list, tree_.last_tid, segment);
    tree_.single_list_count = fits ? tree_.single_list_count + tid_count : 0;
  }
}

// Each task ends with a short segment. If nearly all rows are dead, there are no others, and their
// headers would take more room than their TIDs.
bool PostingTreeBuilder::try_join_last_segment(Bytes segment) {
  Page& leaf = tree_.levels.pages[0];
  const std::size_t start = tree_.last_segment_start;
  const MutableBytes room(leaf.data() + start, std::min(kMaxSegmentSize, kSpecialStart - start));
  if (!join_lists(room, tree_.last_tid, segment)) return false;
  leaf.set_lower(start + compressed_size(room.data()));
  return true;
}

Bytes PostingTreeBuilder::finish(Bytes key, EntryBuffer& buffer) {
  const std::size_t list_size = compressed_size(tree_.single_list.data());
  if (tree_.single_list_count > 0 && key.size() + list_size <= kMaxEntrySize) {
    tree_.levels.height = 0;  // so few TIDs have not filled a leaf, so nothing was written
    std::memcpy(&buffer[key.size()], tree_.single_list.data(), list_size);
    return form_list_entry(key, ListForm::compressed, tree_.single_list_count, list_size,
                           buffer.data());
  }
  // The rightmost page of each level has no bound, which the server writes as (0,0). The pages
  // above take that over from the leaf.
  PostingPages::set_right_bound(tree_.levels.pages[0], Tid{});
  const BlockNumber root = output_.take_block();
  LevelBuilder<PostingPages>(tree_.levels, output_).finish(root);
  return form_tree_entry(key, root, buffer.data());
}

}  // namespace pgpvac::index::gin
