// An index's entries against its heap, and its pages against each other.
#pragma once

#include "modes/check/heap_notes.hpp"

namespace pgpvac::check {

index::Context index_context(const cluster::Cluster& cluster, const Part& index);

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
  DanglingEntries(const cluster::Cluster& cluster, const Part& index, const HeapNotes& heap);

  // `page` is verified. The result is valid until the next call. Throws Damage.
  const DanglingOnPage& on_page(BlockNumber block, PageView page);
  // All entries of that page.
  std::span<const index::Entry> entries() const { return entries_; }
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

void check_structure(const cluster::Cluster& cluster, const Part& index,
                     const index::DamageSink& report);

}  // namespace pgpvac::check
