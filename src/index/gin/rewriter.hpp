// Building a GIN index anew from its own order, without comparing a key.
//
// The old index is read as one stream: the entry tree's leaves from left to right, each posting
// tree at the place of its key, and then the pending list. A task takes the next kPagesPerTask
// pages of that stream, wherever they begin and end, through these stages:
//
//   claim    old_walk.hpp      follows the links, and so reads the pages
//   gather   new_items.hpp     decodes, translates and encodes the TIDs, which is most of the work
//   place    new_trees.hpp     copies the finished items into pages, and numbers those
//            new_pending_list.hpp
//   emit     page_output.hpp   writes the pages
//
// The pages that are not full yet stay in the shared state, for the next task to go on with. So the
// new index is packed however little each task contributes.
#pragma once

#include "index/rewriter.hpp"

namespace pgpvac::index::gin {

class GinRewriter final : public Rewriter {
 public:
  std::size_t state_bytes() const override;
  std::unique_ptr<workers::StagedWork> start(const Load& load) const override;
};

}  // namespace pgpvac::index::gin
