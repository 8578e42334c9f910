// An index's entries against its heap, and its pages against each other.
#pragma once

#include "modes/check/heap_notes.hpp"

namespace pgpvac::check {

index::Context index_context(const Subject& subject, const Part& index);

// The pages of an index whose checksums have been verified.
class IndexReader final : public index::PageSource {
 public:
  explicit IndexReader(const Part& index)
      : reader_(index.path, index.end), blocks_read_(index.end.value) {}
  void read(BlockNumber block, Page& into) override;
  std::vector<bool> take_blocks_read() { return std::move(blocks_read_); }

 private:
  storage::ForkReader reader_;
  std::vector<bool> blocks_read_;
};

// The entries of one index page that lead to no row.
struct DanglingOnPage {
  std::vector<index::Entry> inside;      // on a page that is there
  std::vector<index::Entry> into_zeros;  // the page is all zero
  std::vector<index::Entry> past_end;
};

// For the first of some dangling entries on that block of the index.
Damage dangling_damage(BlockNumber block, const index::Entry& entry, const HeapNotes& heap);

// Finds them, in an index of a built-in kind.
class DanglingEntries {
 public:
  DanglingEntries(const Subject& subject, const Part& index, const HeapNotes& heap);

  // `page` has passed verify_page(). Valid until the next call. Throws Damage.
  const DanglingOnPage& on_page(BlockNumber block, PageView page);
  const Part& index() const { return index_; }

 private:
  bool is_linked(BlockNumber block);

  const Part& index_;
  const index::AccessMethod& method_;
  index::Context context_;
  const HeapNotes& heap_;
  std::vector<index::Entry> entries_;
  DanglingOnPage found_;
  std::vector<bool> linked_;  // empty until it is needed
};

void check_structure(const Subject& subject, const Part& index, const index::DamageSink& report);

}  // namespace pgpvac::check
