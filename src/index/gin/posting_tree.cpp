#include "index/gin/posting_tree.hpp"

namespace pgpvac::index::gin {
namespace {

class ParentEditor {
 public:
  ParentEditor(const Context& context, PageStore& pages, BlockNumber block,
               std::span<PageState> states)
      : context_(context), pages_(pages), states_(states), block_(block) {
    pages.read(block, parent_);
    append_children(parent_.view(), children_);
  }

  std::uint32_t unlink_all() {
    const std::size_t before = children_.size();
    for (std::size_t first = 1; first + 1 < children_.size() && !pages_.interrupted();) {
      read_run(first);
      if (run_.empty()) {
        ++first;
      } else {
        unlink_run(first);
      }
    }
    return static_cast<std::uint32_t>(before - children_.size());
  }

 private:
  bool is_removable(std::size_t child) const {
    return child + 1 < children_.size() && states_[children_[child].value] == PageState::removable;
  }

  // Whether the child is a leaf whose right sibling is the next child.
  bool read_linked_leaf(std::size_t child, Page& into) {
    if (read_page(pages_, children_[child], into) != Role::posting_leaf) return false;
    const auto special = load_special<Special>(into.view());
    return special.right == children_[child + 1] && !special.has(flag::kIncompleteSplit);
  }

  // Reads into run_ the adjacent children from `first` on that can be unlinked, and into left_ the
  // leaf before them.
  void read_run(std::size_t first) {
    run_.clear();
    if (!is_removable(first) || !read_linked_leaf(first - 1, left_)) return;
    // The parent and the left sibling take two of the record's images.
    const std::size_t most = most_full_page_images(*context_.version) - 2;
    Page leaf;
    for (std::size_t child = first; run_.size() < most && is_removable(child); ++child) {
      if (!read_linked_leaf(child, leaf) || !posting_data(leaf.view()).empty()) return;
      run_.push_back(leaf);
    }
  }

  // A standby restores the images in order: the parent without the downlinks, the left sibling with
  // its new right link, and only then the deleted leaves. So no link ever leads to a deleted page.
  void unlink_run(std::size_t first) {
    const std::size_t end = first + run_.size();
    remove_downlinks(first, end);
    auto left_special = load_special<Special>(left_.view());
    left_special.right = children_[end];
    store_special(left_, left_special);

    std::vector<PageEdit> edits{{block_, &parent_, 0}, {children_[first - 1], &left_, 1}};
    for (std::size_t i = 0; i < run_.size(); ++i) {
      mark_deleted(run_[i]);
      edits.push_back({children_[first + i], &run_[i], static_cast<std::uint8_t>(edits.size())});
    }
    pages_.commit(full_page_images_record(), edits);

    for (std::size_t i = first; i < end; ++i) states_[children_[i].value] = PageState::reusable;
    children_.erase(children_.begin() + first, children_.begin() + end);
  }

  void remove_downlinks(std::size_t first, std::size_t end) {
    std::byte* const downlinks = parent_.data() + kPostingDataStart;
    std::memmove(downlinks + first * kPostingItemSize, downlinks + end * kPostingItemSize,
                 (children_.size() - end) * kPostingItemSize);
    auto special = load_special<Special>(parent_.view());
    special.count = static_cast<std::uint16_t>(children_.size() - (end - first));
    store_special(parent_, special);
    cut_posting_data(parent_, special.count * kPostingItemSize);
  }

  // The leaf keeps its right link and its other flags, because a scan on a standby may already be
  // on its way here, and must be able to move on.
  void mark_deleted(Page& leaf) const {
    auto special = load_special<Special>(leaf.view());
    special.flags |= flag::kDeleted;
    store_special(leaf, special);
    leaf.set_prune_xid(context_.next_xid.xid());
    cut_posting_data(leaf, 0);
  }

  Page parent_;
  Page left_;
  const Context& context_;
  PageStore& pages_;
  std::span<PageState> states_;
  std::vector<BlockNumber> children_;
  std::vector<Page> run_;
  BlockNumber block_;
};

}  // namespace

std::uint32_t unlink_empty_children(const Context& context, PageStore& pages, BlockNumber parent,
                                    std::span<PageState> states) {
  return ParentEditor(context, pages, parent, states).unlink_all();
}

}  // namespace pgpvac::index::gin
