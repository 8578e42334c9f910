// What the steps of a repair share. All of them run in the leader.
#pragma once

#include <map>

#include "commit/batcher.hpp"
#include "modes/check/check.hpp"

namespace pgpvac::repair {

using TidsByBlock = std::map<BlockNumber, OffsetSet>;

struct Workbench {
  const check::Run& run;
  commit::Batcher& writer;
  workers::ProblemLog& problems;

  const check::Subject& subject() const { return run.subject; }
  bool stopping() const { return run.requests.poll(); }

  static commit::Target target(const check::Part& part) {
    return {part.relation->locator, part.fork,
            part.relation->persistence != catalog::Persistence::unlogged};
  }
  void write(const check::Part& part, BlockNumber block, const Page& page,
             const WalRecordSpec& form) const {
    writer.draft() = page;
    writer.commit_draft(target(part), block, form);
  }
};

}  // namespace pgpvac::repair
