#include "modes/vacuum/index_pages.hpp"

#include <fmt/core.h>

namespace pgpvac::vacuum {

index::Context index_context(const Assignment& work, const IndexJob& index) {
  return {&work.directory().version(), index.end, work.run.subject.transactions.next_xid(),
          work.job.settings.rules.cutoffs.oldest_xmin};
}

IndexPages::IndexPages(const Assignment& work, const IndexJob& index, bool unsettled)
    : work_(work), index_(index), reader_(work.reader_of(index)), unsettled_(unsettled) {}

void IndexPages::read(BlockNumber block, Page& into) {
  if (block >= index_.end) {
    throw Damage(ProblemCode::index_structure,
                 fmt::format("block {} is wanted, but the index has only {}", block.value,
                             index_.end.value));
  }
  if (const auto found = recent_.find(block); found != recent_.end()) {
    into = found->second;
    return;
  }
  if (const Page* swept =
          unsettled_ ? work_.writer.unwritten(work_.target(*index_.relation), block) : nullptr) {
    into = *swept;
    return;
  }
  work_.writer.poll();
  reader_.read(block, into);
  verify_page(into.view(), block, work_.checksums());
  work_.charge(work_.run.plan.costs.read);
}

void IndexPages::commit(const WalRecordSpec& form, std::span<const index::PageEdit> edits) {
  constexpr std::size_t kMostRecent = 1024;
  if (recent_.size() >= kMostRecent) {
    work_.writer.flush();
    recent_.clear();
  }
  std::array<commit::Batcher::Edit, kMaxImagesPerRecord> group;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    group.at(i) = {edits[i].block, edits[i].page, edits[i].id};
    recent_.insert_or_assign(edits[i].block, *edits[i].page);
  }
  work_.writer.commit(work_.target(*index_.relation), form, std::span(group).first(edits.size()));
  work_.run.indexes[index_.number].pages_written += edits.size();
  work_.charge(work_.run.plan.costs.write * static_cast<unsigned>(edits.size()));
}

}  // namespace pgpvac::vacuum
