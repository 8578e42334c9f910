// Collects the pages of one WAL record.
#pragma once

#include <vector>

#include "index/access_method.hpp"

namespace pgpvac::index {

// Runs a step that only saves space, where damage is no reason to stop. False if it met some.
template <typename Step>
bool attempt(Step step) {
  try {
    step();
    return true;
  } catch (const Damage&) {
    return false;
  }
}

class EditGroup {
 public:
  explicit EditGroup(PageStore& store) : store_(store) {}

  // Forgets the pages added so far.
  void start() { edits_.clear(); }

  // A page for the caller to fill, with the given block id or else the next. Damage if the block
  // is in the group already, as only bad links can cause, or if the record is full.
  Page& add(BlockNumber block, std::optional<std::uint8_t> id = {});
  // The same, filled with the page as it is.
  Page& read(BlockNumber block, std::optional<std::uint8_t> id = {});

  void commit(const WalRecordSpec& record) { store_.commit(record, edits_); }

 private:
  PageStore& store_;
  std::vector<Page> pages_ = std::vector<Page>(kMaxImagesPerRecord);
  std::vector<PageEdit> edits_;
};

}  // namespace pgpvac::index
