#include "index/rum/new_trees.hpp"

#include <utility>

#include "index/gin/level_builder.hpp"
#include "index/rum/posting_leaf.hpp"

namespace pgpvac::index::rum {
namespace {

struct LinkedPages {
  static void set_left(Page& page, BlockNumber left) {
    change_special(page, [&](Special& special) { special.left = left; });
  }
  static void write(gin::PageOutput& output, BlockNumber block, const Page& page,
                    BlockNumber right) {
    change_special(output.add(block, page), [&](Special& special) { special.right = right; });
  }
};

struct EntryPages : LinkedPages {
  using Levels = gin::OpenEntryTree;
  using DownlinkBuffer = EntryBuffer;

  static void start(Page& page, bool is_leaf) { start_page(page, is_leaf ? flag::kLeaf : 0); }
  static bool try_add(Page& page, Bytes tuple) { return gin::try_add_tuple(page, tuple); }

  // A page's last key is also its high key, and the key of its downlink.
  Bytes downlink_to(BlockNumber block, PageView page, DownlinkBuffer& buffer) const {
    if (load_special<Special>(page).flags == flag::kLeaf)
      return EntryTuple(layout, page, page.last_offset()).as_downlink(block, buffer);
    return gin::form_downlink(IndexTuple(page, page.last_offset()).bytes(), block, buffer.data());
  }

  const Layout& layout;
};

// The leaves are filled by TreeBuilder, so only downlinks are added here.
struct PostingPages : LinkedPages {
  using Levels = gin::OpenPostingLevels;
  using DownlinkBuffer = Downlink;

  static void start(Page& page, bool is_leaf) {
    start_page(page, is_leaf ? flag::kData | flag::kLeaf : flag::kData);
  }

  // An inner page takes the right bound of its last child.
  static bool try_add(Page& page, Bytes downlink) {
    if (downlink.size() > gin::free_bytes(page.view())) return false;
    std::memcpy(page.data() + page.view().lower(), downlink.data(), downlink.size());
    page.set_lower(page.view().lower() + downlink.size());
    store(page.data() + kRightBoundAt, load<Downlink>(downlink.data()).bound);
    change_special(page, [](Special& special) { ++special.count; });
    return true;
  }

  static Bytes downlink_to(BlockNumber block, PageView page, Downlink& downlink) {
    store_tid(downlink.child.data(), {block, 0});
    downlink.bound = load<Bound>(page.data() + kRightBoundAt);
    return bytes_of(downlink);
  }
};

Bound bound_at(const ListItem& item) {
  Bound bound{.lacks_info = item.info.empty(), .info = item.datum()};
  store_tid(bound.tid.data(), item.tid);
  return bound;
}

}  // namespace

void TreeBuilder::add_item(const ListItem& item, const ItemFormat& format) {
  gin::LevelBuilder<PostingPages> levels(trees_.posting_tree, output_);
  Page& leaf = trees_.posting_tree.pages[0];
  ListEnd& list = trees_.open_list;
  if (trees_.posting_tree.height == 0) levels.add_level();
  if (!format.has_whole_tids && item.tid <= list.last_tid) {
    throw Damage(ProblemCode::index_structure,
                 "the TIDs of a posting tree do not rise from leaf to leaf");
  }
  if (try_append(item, format, leaf_room(leaf), list)) return;
  if (list.count > 0) {
    store(leaf.data() + kRightBoundAt, bound_at(seal_leaf(leaf, format, list)));
    levels.open_next_page(0);
    list = {};
    if (try_append(item, format, leaf_room(leaf), list)) return;
  }
  // Only an item that filled an old leaf on its own can get here, if its new TID is longer.
  throw Damage(ProblemCode::index_page, "an item is too large for a leaf of a posting tree");
}

void TreeBuilder::finish_key(const EntryTuple& key) {
  gin::OpenPostingLevels& tree = trees_.posting_tree;
  if (tree.height == 0) return;
  const ListEnd list = std::exchange(trees_.open_list, {});
  EntryBuffer buffer;
  if (const MutableBytes room = key.list_room(buffer);
      tree.height == 1 && list.size <= room.size()) {
    tree.height = 0;  // so few items have not filled a leaf, so nothing was written
    std::memcpy(room.data(), leaf_room(tree.pages[0]).data(), list.size);
    return add_entry(key.with_list(list, buffer));
  }
  seal_leaf(tree.pages[0], key.format(), list);
  const BlockNumber root = output_.take_block();
  gin::LevelBuilder<PostingPages>(tree, output_).finish(root);
  add_entry(key.with_tree(root, buffer));
}

void TreeBuilder::add_entry(Bytes tuple) {
  gin::LevelBuilder<EntryPages>(trees_.entry_tree, output_, {{}, layout_}).add(0, tuple);
  ++trees_.keys;
}

void TreeBuilder::finish_index() {
  gin::LevelBuilder<EntryPages> levels(trees_.entry_tree, output_, {{}, layout_});
  if (trees_.entry_tree.height == 0) levels.add_level();
  levels.finish(kRootBlock);
  Page page;
  store_meta(page, {.total_pages = output_.end().value,
                    .entry_pages = trees_.entry_tree.finished_pages,
                    .posting_pages = trees_.posting_tree.finished_pages,
                    .entries = trees_.keys});
  output_.add(kMetaBlock, page);
}

}  // namespace pgpvac::index::rum
