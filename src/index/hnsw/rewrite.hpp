// Writing an HNSW index anew, without the elements that have no row left.
#pragma once

#include "index/rewriter.hpp"

namespace pgpvac::index::hnsw {

// A link may lead anywhere in the index, so no page can be written or released before all are read.
// The whole index is therefore a single task, of one worker.
class GraphRewriter final : public Rewriter {
 public:
  std::size_t state_bytes() const override;
  std::unique_ptr<workers::StagedWork> start(const Load& load) const override;
};

}  // namespace pgpvac::index::hnsw
