#include "index/gin/rewriter.hpp"

#include "index/gin/new_items.hpp"
#include "index/gin/new_pending_list.hpp"
#include "index/gin/new_trees.hpp"
#include "index/gin/old_walk.hpp"

namespace pgpvac::index::gin {
namespace {

// All that passes from task to task. This is a stored format, and so are its members. claim()
// changes only the position, and place() only the rest.
struct RewriteState {
  WalkPosition position;
  std::uint64_t entries;
  std::uint32_t blocks_taken;  // see PageOutput
  OpenPendingList pending_list;
  OpenPostingTree posting_tree;
  OpenEntryTree entry_tree;  // comes last, as its upper levels are hardly ever used
};
static_assert(sizeof(RewriteState) == 27 * kPageSize + 3136);

class RewriteWork final : public workers::StagedWork {
 public:
  explicit RewriteWork(const Load& load)
      : load_(load),
        state_(load.shared<RewriteState>()),
        output_(state_.blocks_taken),
        entry_tree_(state_.entry_tree, output_),
        posting_tree_(state_.posting_tree, output_),
        pending_list_(state_.pending_list, output_) {}

  bool claim() override {
    return take_stretch(kGinTrees, load_.context, load_.old_pages, state_.position, stretch_);
  }

  void gather() override { items_.make_from(stretch_, load_.tids); }

  void place() override {
    for (const NewItem& item : items_.items()) place_item(item, items_.bytes_of(item));
    if (stretch_.is_last) finish_index();
  }

  void emit() override {
    output_.write(load_.new_pages);
    release_spent_blocks(stretch_, load_.old_pages);
  }

 private:
  void place_item(const NewItem& item, Bytes bytes) {
    switch (item.kind) {
      case NewItem::Kind::entry:
        return place_entry(bytes);
      case NewItem::Kind::segment:
        return posting_tree_.add(bytes, item.tid_count, item.last_tid, item.old_block);
      case NewItem::Kind::key: {
        EntryBuffer buffer;
        if (!posting_tree_.is_empty()) place_entry(posting_tree_.finish(bytes, buffer));
        return;
      }
      case NewItem::Kind::pending_row:
        return pending_list_.add_row(bytes, item.tid_count, item.last_tid);
      case NewItem::Kind::unfinished_pending_row:
        return pending_list_.add_unfinished_row(bytes);
    }
  }

  void place_entry(Bytes tuple) {
    entry_tree_.add(tuple);
    ++state_.entries;
  }

  void finish_index() {
    entry_tree_.finish();
    Meta meta = pending_list_.finish();
    meta.total_pages = output_.end().value;
    meta.entry_pages = state_.entry_tree.finished_pages;
    meta.posting_pages = state_.posting_tree.levels.finished_pages;
    meta.entries = state_.entries;
    // An index of version 0 lacks the placeholders for rows that are NULL or have no keys, and so
    // does its copy. Compressed lists are allowed in every version.
    meta.version = stretch_.version;
    Page page;
    start_page(page, flag::kMeta);
    store_meta(page, meta);
    output_.add(kMetaBlock, page);
  }

  Load load_;
  RewriteState& state_;
  Stretch stretch_;
  NewItems items_;
  PageOutput output_;
  EntryTreeBuilder entry_tree_;
  PostingTreeBuilder posting_tree_;
  PendingListBuilder pending_list_;
};

}  // namespace

std::size_t GinRewriter::state_bytes() const {
  return sizeof(RewriteState);
}

std::unique_ptr<workers::StagedWork> GinRewriter::start(const Load& load) const {
  return std::make_unique<RewriteWork>(load);
}

}  // namespace pgpvac::index::gin
