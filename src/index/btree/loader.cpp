// The server's counterpart is nbtsort.c, which is fed by a sort. Here a task is a range of keys:
//
//   claim    takes the next few downlinks from level 1 of the old tree
//   gather   reads those leaves, and turns their entries into an EntryRun
//   place    cuts the run into pages, behind the entries that the task before has left over, and
//            gives each page its block, its high key and its downlink
//   emit     builds the pages
//
// The leaves are followed by their right links from one task's first downlink to the next task's,
// because the right half of an unfinished split has no downlink.
#include "index/btree/loader.hpp"

#include <algorithm>
#include <utility>

#include "index/btree/btree.hpp"
#include "index/btree/entry_run.hpp"
#include "index/btree/meta.hpp"
#include "index/btree/structure.hpp"
#include "index/btree/upper_levels.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::btree {
namespace {

struct LoaderState {
  // For claim(): the next downlink.
  enum class Progress : std::uint32_t { before_first, on_level_one, after_last } progress;
  BlockNumber parent;
  std::uint32_t parent_offset;
  std::uint32_t parents_left;  // bounds the walk along that level

  // For place(). The last leaf stays open, as its high key depends on the entry that follows.
  OpenPage leaf;
  UpperLevels upper;
};
static_assert(sizeof(LoaderState) == 269568, "--low-space stores it");

class Loader final : public workers::StagedWork {
 public:
  explicit Loader(const Load& load)
      : load_(load),
        state_(load.shared<LoaderState>()),
        meta_(read_meta(load.old_pages, metapage_)) {
    const Definition& definition = load.definition;
    shape_ = {std::span(definition.columns).first(definition.key_columns),
              definition.columns.size() > definition.key_columns, orders_by_heap_tid(meta_),
              has_equal_images(metapage_.view()), definition.comparisons};
    // A unique index has equal keys only for the versions of a row, which do not last.
    merges_ = shape_.has_equal_images && definition.deduplicates && !definition.unique;
    fill_bytes_ =
        kItemRoom - kPageSize * (100 - definition.fillfactor.value_or(kDefaultFillfactor)) / 100;
  }

  bool claim() override {
    using enum LoaderState::Progress;
    if (state_.progress == after_last) return false;
    downlinks_.clear();
    end_ = kNoPage;
    if (state_.progress == before_first && meta_.fast_root != meta_.root) {
      Page page;  // no other check covers this link
      read_node(load_.old_pages, meta_.fast_root, meta_.fast_level, page);
    }
    if (meta_.level == 0) {
      if (meta_.root != kNoPage) downlinks_.push_back(meta_.root);
    } else {
      if (state_.progress == before_first) descend_to_level_one();
      take_downlinks();
    }
    state_.progress = end_ == kNoPage ? after_last : on_level_one;
    return true;
  }

  void gather() override {
    entries_.start(merges_);
    if (!downlinks_.empty()) read_leaves();
    entries_.finish();
  }

  void place() override {
    leaves_.clear();
    high_keys_.clear();
    built_.clear();
    OpenPage& open = state_.leaf;
    entries_.prepend(open.bytes(), open.item_count);
    if (open.block == kNoPage && entries_.size() > 0) open.block = state_.upper.allocate();

    std::size_t first = 0;
    for (std::size_t end = 0; (end = end_of_page(first)) < entries_.size();)
      first = close_leaf(first, end);

    const Bytes rest = entries_.bytes(first, entries_.size());
    std::ranges::copy(rest, open.items.begin());
    open.item_bytes = static_cast<std::uint32_t>(rest.size());
    open.item_count = static_cast<std::uint32_t>(entries_.size() - first);
    if (end_ == kNoPage) finish_tree();
  }

  void emit() override {
    for (const NewLeaf& leaf : leaves_) {
      build_page(load_.new_pages.draft(), leaf.special,
                 IndexTuple(&high_keys_[leaf.high_key_at]).bytes(),
                 entries_.bytes(leaf.first, leaf.end), entries_.starts(leaf.first, leaf.end));
      load_.new_pages.commit_draft(leaf.block);
    }
    for (const BuiltPage& built : built_) {
      load_.new_pages.draft() = built.page;
      load_.new_pages.commit_draft(built.block);
    }
  }

 private:
  struct NewLeaf {
    BlockNumber block;
    Special special;
    std::size_t high_key_at;
    std::size_t first;  // of its entries
    std::size_t end;
  };

  // Throws Damage unless the page has a downlink.
  Node read_parent(BlockNumber block, std::uint32_t level, Page& page) const {
    const Node node = read_node(load_.old_pages, block, level, page);
    if (node.item_count() == 0) throw bad_link(block, "the internal page has no downlink");
    return node;
  }

  // Pages to the left of the first downlink are being deleted, and hold no entries.
  void descend_to_level_one() {
    Page page;
    BlockNumber block = meta_.root;
    for (std::uint32_t level = meta_.level; level > 1; --level) {
      const Node node = read_parent(block, level, page);
      block = node.downlink(node.first());
    }
    state_.parent = block;
    state_.parents_left = load_.context.end.value;
  }

  void take_downlinks() {
    Page page;
    Node parent = read_parent(state_.parent, 1, page);
    auto offset = std::max(static_cast<OffsetNumber>(state_.parent_offset), parent.first());
    while (offset <= parent.last() && downlinks_.size() < kPagesPerTask)
      downlinks_.push_back(parent.downlink(offset++));
    if (offset > parent.last()) {
      if (parent.is_rightmost()) return;
      if (state_.parents_left-- == 0) throw bad_link(state_.parent, "the level runs in a circle");
      state_.parent = parent.right();
      parent = read_parent(state_.parent, 1, page);
      offset = parent.first();
    }
    state_.parent_offset = offset;
    end_ = parent.downlink(offset);
    if (end_ == kNoPage) throw bad_link(state_.parent, "a downlink leads to the metapage");
  }

  void read_leaves() {
    const std::span<const Page> linked = load_.old_pages.read_many(downlinks_);
    Page unlinked;
    std::size_t met = 0;
    BlockNumber previous = kNoBlock;
    // Each page must link back to the one before it, so the walk can only meet its first page
    // again, and that one has been passed in `downlinks_`.
    for (BlockNumber block = downlinks_.front(); block != end_;) {
      if (block == kNoPage || (met > 0 && block == downlinks_.front()))
        throw bad_link(met > 0 ? previous : kMetaBlock, "the right links miss the next downlink");
      const bool has_downlink = met < downlinks_.size() && block == downlinks_[met];
      if (!has_downlink) load_.old_pages.read(block, unlinked);
      const Node leaf =
          linked_node(has_downlink ? linked[met++].view() : unlinked.view(), block, 0);
      if (previous != kNoBlock && leaf.left() != previous)
        throw bad_link(block, "the left link does not lead to the page before this one");
      take_leaf(block, leaf);
      previous = std::exchange(block, leaf.right());
    }
    if (met < downlinks_.size()) throw bad_link(downlinks_[met], "the right links miss this page");
  }

  void take_leaf(BlockNumber block, const Node& leaf) {
    try {
      entries_.add_leaf(leaf, load_.tids);
      load_.link_sum += link_sum(block, leaf);
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
    load_.old_pages.release({block, block + 1});
  }

  // With their line pointers, and the high key's.
  std::size_t room_for(std::size_t first, std::size_t end) const {
    return entries_.bytes(first, end).size() + (end - first + 1) * sizeof(LinePointer);
  }

  // Where a page that starts at `first` is full. As in the server, it takes two entries even under
  // a low fillfactor. Two always leave room for a high key.
  std::size_t end_of_page(std::size_t first) const {
    std::size_t end = std::min(first + 2, entries_.size());
    for (std::size_t step = std::bit_floor(kMaxIndexItems); step > 0; step /= 2) {
      if (end + step <= entries_.size() && room_for(first, end + step) <= fill_bytes_) end += step;
    }
    // Also as in the server, the posting list of the last entry does not count.
    if (end == entries_.size() || room_for(first, end + 1) > kItemRoom) return end;
    const IndexTuple next = entries_[end];
    const bool fits =
        room_for(first, end) + heap_tids(next, 0).key_size(next) + sizeof(LinePointer) <=
        fill_bytes_;
    return fits ? end + 1 : end;
  }

  // Closes the open leaf with the entries from `first` up to `end`, or fewer if its high key needs
  // the room. Returns where the next leaf starts.
  std::size_t close_leaf(std::size_t first, std::size_t end) {
    for (;; --end) {
      const Pivot high_key(entries_[end - 1], entries_[end], shape_);
      if (room_for(first, end) + high_key.bytes().size() > kItemRoom) continue;

      OpenPage& open = state_.leaf;
      const BlockNumber next = state_.upper.allocate();
      leaves_.push_back(
          {open.block, Special{open.left, next, 0, flag::kLeaf}, high_keys_.size(), first, end});
      high_keys_.insert(high_keys_.end(), high_key.bytes().begin(), high_key.bytes().end());
      state_.upper.add_leaf(open.block, high_key, next, built_);
      open.left = std::exchange(open.block, next);
      return end;
    }
  }

  // An index without entries is only its metapage.
  void finish_tree() {
    const OpenPage& open = state_.leaf;
    const std::uint32_t height = state_.upper.height();
    if (open.block != kNoPage) {
      const auto flags = static_cast<std::uint16_t>(flag::kLeaf | (height == 0 ? flag::kRoot : 0));
      build_page(built_.emplace_back(BuiltPage{open.block}).page, {open.left, kNoPage, 0, flags},
                 {}, open);
    }
    const BlockNumber root = height == 0 ? open.block : state_.upper.finish(built_);
    reset_meta(built_.emplace_back(BuiltPage{kMetaBlock, metapage_}).page, root, height);
  }

  Page metapage_;
  const Load load_;
  LoaderState& state_;
  const Meta meta_;
  KeyShape shape_;
  bool merges_ = false;
  std::size_t fill_bytes_ = 0;

  // The task at hand. `end_` is the first leaf of the next task, or kNoPage if there is none.
  std::vector<BlockNumber> downlinks_;
  BlockNumber end_;
  EntryRun entries_;
  std::vector<NewLeaf> leaves_;
  std::vector<std::byte> high_keys_;
  std::vector<BuiltPage> built_;
};

}  // namespace

std::size_t loader_state_bytes() {
  return sizeof(LoaderState);
}

std::unique_ptr<workers::StagedWork> make_loader(const Load& load) {
  return std::make_unique<Loader>(load);
}

}  // namespace pgpvac::index::btree
