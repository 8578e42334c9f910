#include "index/ivfflat/chains.hpp"

#include <fmt/core.h>

#include <utility>

#include "index/ivfflat/page.hpp"
#include "index/page_builder.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::ivfflat {
namespace {

// Enters each page once at most, over all the chains that it walks.
class ChainWalker {
 public:
  ChainWalker(const Context& context, PageSource& pages)
      : pages_(pages), visited_(context.end), is_entered_(context.end.value) {}

  // Calls `visit(block, page)` for the chain that `from` links to, until it returns false.
  template <typename Visit>
  void walk(BlockNumber from, BlockNumber block, Role role, Visit visit) {
    Page page;
    do {
      visited_.enter(from, block);
      is_entered_[block.value] = true;
      if (read(block, page) != role)
        throw bad_link(from, fmt::format("a link leads to block {}, of another kind", block.value));
      if (!visit(block, page)) return;
      from = std::exchange(block, next_block(page.view()));
    } while (block != kNoBlock);
  }

  // An insertion that fails after it has extended the file leaves an unused page. A rewrite turns
  // that into an empty one.
  void require_others_empty() {
    Page page;
    for (BlockNumber block = kFirstListBlock; block.value < is_entered_.size(); ++block) {
      if (is_entered_[block.value] || read(block, page) == Role::unused) continue;
      if (page.view().last_offset() > 0) throw bad_link(block, "the page belongs to no list");
    }
  }

 private:
  Role read(BlockNumber block, Page& page) {
    try {
      pages_.read(block, page);
      return role_of(block, page.view());
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
  }

  PageSource& pages_;
  VisitedPages visited_;
  std::vector<bool> is_entered_;
};

void verify_list(ChainWalker& walker, BlockNumber list_block, const List& list) {
  bool has_insert_page = false;
  walker.walk(list_block, list.start, Role::entries, [&](BlockNumber block, const Page& /*page*/) {
    has_insert_page |= block == list.insert;
    return true;
  });
  if (has_insert_page) return;
  throw bad_link(list_block,
                 fmt::format("a list's insertions are sent to block {}, which is not in that list",
                             list.insert.value));
}

}  // namespace

void verify_chains(const Context& context, PageSource& pages, const DamageSink& report) {
  try {
    const Meta meta = read_meta(context, pages);
    ChainWalker walker(context, pages);
    std::size_t lists = 0;
    walker.walk(kMetaBlock, kFirstListBlock, Role::lists, [&](BlockNumber block, const Page& page) {
      for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset, ++lists)
        verify_list(walker, block, list_at(page.view(), offset));
      return true;
    });
    if (lists != meta.lists) {
      throw bad_link(kMetaBlock, fmt::format("the metapage counts {} lists, but there are {}",
                                             meta.lists, lists));
    }
    walker.require_others_empty();
  } catch (const Damage& damage) {
    report(damage.in_block(kMetaBlock.value));
  }
}

void point_insertions_to_room(const Context& context, PageStore& pages,
                              std::span<const PageState> states) {
  ChainWalker walker(context, pages);
  walker.walk(kMetaBlock, kFirstListBlock, Role::lists, [&](BlockNumber list_block, Page& page) {
    bool is_changed = false;
    for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
      const List list = list_at(page.view(), offset);
      walker.walk(list_block, list.start, Role::entries, [&](BlockNumber block, const Page&) {
        if (block == list.insert || pages.interrupted()) return false;
        if (states[block.value] != PageState::has_room) return true;
        store_list(page, offset, {list.start, block});
        is_changed = true;
        return false;
      });
    }
    if (is_changed) {
      zero_hole(page);
      pages.commit(full_page_images_record(), std::array{PageEdit{list_block, &page}});
    }
    return !pages.interrupted();
  });
}

}  // namespace pgpvac::index::ivfflat
