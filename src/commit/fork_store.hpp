// One fork as a process that changes it sees it: a read gives what that process has committed, even
// while the page is still waiting in a batch.
#pragma once

#include <map>

#include "commit/batcher.hpp"
#include "storage/page_reader.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::commit {

// Pages that another process has committed can be read once that one has flushed its batcher.
// Writes, and reads from the file, are charged to the pacer.
class ForkStore final : public storage::PageStore, public storage::PageSink {
 public:
  ForkStore(storage::PageReader& file, Batcher& batcher, Target target, const workers::Pacer& pacer)
      : file_(file), batcher_(batcher), target_(target), pacer_(pacer) {}

  void read(BlockNumber block, Page& into) override;
  void commit(const WalRecordSpec& record, std::span<const storage::PageEdit> edits) override;
  bool interrupted() const override { return pacer_.poll() || pacer_.in_failsafe(); }

  // A dry run cannot read these pages back: they may be all of a table.
  Page& draft() override { return diverted_ != nullptr ? diverted_->draft() : batcher_.draft(); }
  void commit_draft(BlockNumber block, const WalRecordSpec& record) override;
  void expect_another_change() override {
    if (diverted_ == nullptr) batcher_.expect_another_change();
  }
  // Sends the drafts there instead of to the batcher, until it is called with null. They cannot be
  // read back meanwhile.
  void divert_drafts(storage::PageSink* sink) { diverted_ = sink; }

  std::uint64_t pages_written() const { return pages_written_; }

 private:
  storage::PageReader& file_;
  Batcher& batcher_;
  Target target_;
  const workers::Pacer& pacer_;
  storage::PageSink* diverted_ = nullptr;
  std::map<BlockNumber, Page> never_written_;  // all that commit() was given in a dry run
  std::uint64_t pages_written_ = 0;
};

}  // namespace pgpvac::commit
