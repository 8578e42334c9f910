#include "commit/fork_store.hpp"

namespace pgpvac::commit {

void ForkStore::read(BlockNumber block, Page& into) {
  const auto kept = never_written_.find(block);
  if (const Page* committed =
          kept != never_written_.end() ? &kept->second : batcher_.unwritten(target_, block)) {
    into = *committed;
    return;
  }
  // A walk along an index's links may only read for a long time. A checkpoint must not wait for it.
  batcher_.poll();
  file_.read(block, into);
  pacer_.charge_read();
}

void ForkStore::commit(const WalRecordSpec& record, std::span<const storage::PageEdit> edits) {
  if (!batcher_.keeps_pages()) {
    for (const storage::PageEdit& edit : edits)
      never_written_.insert_or_assign(edit.block, *edit.page);
  }
  pacer_.charge_writes(edits.size(), [&] { batcher_.commit(target_, record, edits); });
  pages_written_ += edits.size();
}

void ForkStore::commit_draft(BlockNumber block, const WalRecordSpec& record) {
  pacer_.charge_writes(1, [&] {
    if (diverted_ != nullptr) return diverted_->commit_draft(block, record);
    batcher_.commit_draft(target_, block, record);
  });
  ++pages_written_;
}

}  // namespace pgpvac::commit
