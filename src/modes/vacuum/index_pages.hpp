// An index's pages by number, for the steps that span pages.
#pragma once

#include <map>

#include "modes/vacuum/worker.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::vacuum {

index::Context index_context(const Assignment& work, const IndexJob& index);

class IndexPages final : public index::PageStore {
 public:
  // `unsettled` says that the writer may still hold pages of this index.
  IndexPages(const Assignment& work, const IndexJob& index, bool unsettled);

  void read(BlockNumber block, Page& into) override;
  void commit(const WalRecordSpec& form, std::span<const index::PageEdit> edits) override;
  bool interrupted() const override { return work_.poll() || work_.in_failsafe(); }

 private:
  const Assignment& work_;
  const IndexJob& index_;
  storage::ForkReader& reader_;
  bool unsettled_;
  std::map<BlockNumber, Page> recent_;  // committed, and perhaps not in the file yet
};

}  // namespace pgpvac::vacuum
