// The file in which a segment of an unlogged relation is written anew, before it is renamed over
// that segment. shadows.hpp says when that is done.
#pragma once

#include <memory>

#include "base/file.hpp"
#include "commit/session.hpp"
#include "storage/page_store.hpp"

namespace pgpvac::commit {

// A shadow is named like a segment that no relation can have. After a crash, the server removes it
// with the unlogged relation's other files (ResetUnloggedRelations, reinit.c).
DataFile shadow_of(DataFile segment);
bool is_shadow(const std::string& path);

// Fills a stretch of a shadow, from its first block up. The pages that are not committed are copied
// from the segment byte for byte, so a damaged one stays as it is.
class ShadowWriter final : public storage::PageSink {
 public:
  ShadowWriter(Session& session, const DataFile& segment, BlockNumber first);

  Page& draft() override { return pages_->at(count_); }
  // The blocks must rise. The record is ignored.
  void commit_draft(BlockNumber block, const WalRecordSpec& record) override;
  // Copies the pages that are left before `end`, and writes all. Nothing is synced.
  void finish(BlockNumber end);

 private:
  using Pages = std::array<Page, kBatchPages>;

  void copy_up_to(BlockNumber end);
  void add(std::uint32_t pages);
  void write();

  Session& session_;
  File old_;
  std::string path_;
  BlockNumber first_;  // of the pages that wait to be written
  std::uint32_t count_ = 0;
  std::unique_ptr<Pages> pages_ = std::make_unique_for_overwrite<Pages>();
};

}  // namespace pgpvac::commit
