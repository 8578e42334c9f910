#include "index/rum/rewriter.hpp"

#include "index/gin/old_walk.hpp"
#include "index/rum/new_trees.hpp"
#include "index/rum/posting_leaf.hpp"

namespace pgpvac::index::rum {
namespace {

// All that passes from task to task. This is a stored format, and so are its members. claim()
// changes only the position, and place() only the rest.
struct RewriteState {
  gin::WalkPosition position;
  std::uint32_t blocks_taken;  // see gin::PageOutput
  OpenTrees trees;
};
static_assert(sizeof(RewriteState) == 26 * kPageSize + 384);

class RewriteWork final : public workers::StagedWork {
 public:
  explicit RewriteWork(const Load& load)
      : load_(load),
        layout_(load.context),
        state_(load.shared<RewriteState>()),
        output_(state_.blocks_taken),
        trees_(layout_, state_.trees, output_) {}

  bool claim() override {
    return take_stretch(tree_format(), load_.context, load_.old_pages, state_.position, stretch_);
  }

  void gather() override {
    lists_.clear();
    items_.clear();
    for (const Part& part : stretch_.parts) located_in(part.block, [&] { gather_part(part); });
  }

  void place() override {
    std::size_t next = 0;
    for (const List& list : lists_) {
      located_in(list.block, [&] {
        for (; next < list.items_end; ++next) trees_.add_item(items_[next], list.key.format());
      });
      if (list.ends_key) trees_.finish_key(list.key);
    }
    if (stretch_.is_last) trees_.finish_index();
  }

  void emit() override {
    output_.write(load_.new_pages);
    release_spent_blocks(stretch_, load_.old_pages);
  }

 private:
  using Part = gin::Stretch::Part;

  // The items of one tuple or leaf, which follow those of the list before.
  struct List {
    EntryTuple key;
    BlockNumber block;
    std::size_t items_end;  // in items_
    bool ends_key;
  };

  void gather_part(const Part& part) {
    PageItems old(part.page);
    if (part.kind == Part::Kind::posting_leaf) {
      const EntryTuple key(layout_, part.entry_leaf, part.first);
      decode_posting_leaf(part.page, key.format(), old);
      return add_list(key, part.block, old, false);
    }
    const OffsetNumber last = part.kind == Part::Kind::entries ? part.last : part.first;
    for (OffsetNumber offset = part.first; offset <= last; ++offset) {
      const EntryTuple key(layout_, part.page, offset);
      old.clear();
      key.decode(old);
      add_list(key, part.block, old, true);
    }
  }

  void add_list(const EntryTuple& key, BlockNumber block, const PageItems& old, bool ends_key) {
    for (const TidTranslator::Staying row : load_.tids.find_staying(old.tids()))
      items_.push_back({row.tid(), old[row.index].info});
    lists_.push_back({key, block, items_.size(), ends_key});
  }

  Load load_;
  Layout layout_;
  RewriteState& state_;
  gin::Stretch stretch_;
  std::vector<List> lists_;
  std::vector<ListItem> items_;  // with their new TIDs; the information lies on the stretch's pages
  gin::PageOutput output_;
  TreeBuilder trees_;
};

}  // namespace

std::size_t RumRewriter::state_bytes() const {
  return sizeof(RewriteState);
}

std::unique_ptr<workers::StagedWork> RumRewriter::start(const Load& load) const {
  return std::make_unique<RewriteWork>(load);
}

}  // namespace pgpvac::index::rum
