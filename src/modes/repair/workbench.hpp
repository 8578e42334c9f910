// What the steps of a repair share. All of them run in the leader.
#pragma once

#include <map>

#include "commit/batcher.hpp"
#include "modes/check/findings.hpp"
#include "modes/check/heap_notes.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::repair {

using TidsByBlock = std::map<BlockNumber, OffsetSet>;

struct Workbench {
  const cluster::Cluster& cluster;
  const check::Plan& plan;
  commit::Batcher& batcher;
  workers::ProblemLog& problems;
  workers::Pacer pacer;

  static commit::Target target(const check::Part& part) {
    return {part.relation->locator, part.fork, part.logged()};
  }
  void write(const check::Part& part, BlockNumber block, const Page& page,
             const WalRecordSpec& record) const {
    batcher.draft() = page;
    batcher.commit_draft(target(part), block, record);
  }
};

}  // namespace pgpvac::repair
