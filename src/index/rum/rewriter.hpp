// Building a RUM index anew, along GIN's walk through the old one (gin/old_walk.hpp).
//
// A key's items are ordered by TID, or under order_by_attach by their additional information and
// then by TID. New TIDs rise as the old ones do, so both orders hold without a comparison.
#pragma once

#include "index/rewriter.hpp"

namespace pgpvac::index::rum {

class RumRewriter final : public Rewriter {
 public:
  std::size_t state_bytes() const override;
  std::unique_ptr<workers::StagedWork> start(const Load& load) const override;
};

}  // namespace pgpvac::index::rum
