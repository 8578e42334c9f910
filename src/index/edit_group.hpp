// Collects the edited pages that go into one WAL record, and so survive a crash together or not at
// all.
#pragma once

#include <vector>

#include "index/access_method.hpp"

namespace pgpvac::index {

// Runs a step that only wins back space, so that damage is a reason to skip the step but not to
// stop the vacuum. Returns false if the step threw Damage.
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

  // Begins a new record, and forgets the pages added so far.
  void start() { edits_.clear(); }

  // Adds a page for the caller to fill. `id` is its block ID in the record, by default the number
  // of pages added before it. Throws Damage if the record is full, or if the block is in it
  // already, which only wrong links can cause.
  Page& add(BlockNumber block, std::optional<std::uint8_t> id = {});
  // Like add(), but the page starts out with its current contents.
  Page& read(BlockNumber block, std::optional<std::uint8_t> id = {});

  void commit(const WalRecordSpec& record) { store_.commit(record, edits_); }

 private:
  PageStore& store_;
  std::vector<Page> pages_ = std::vector<Page>(kMaxImagesPerRecord);
  std::vector<PageEdit> edits_;
};

}  // namespace pgpvac::index
