// The summaries of a BRIN index describe the old blocks of a table that is rewritten, and computing
// new ones takes the operator class. So the new index has the old parameters and no summary. A scan
// reads every range that has none, and the server's next VACUUM summarises them.
#pragma once

#include "index/rewriter.hpp"

namespace pgpvac::index::brin {

class BrinRewriter final : public Rewriter {
 public:
  std::size_t state_bytes() const override;
  std::unique_ptr<workers::StagedWork> start(const Load& load) const override;
};

}  // namespace pgpvac::index::brin
