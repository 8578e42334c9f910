// Which of a table's pages are lost, by the word of its indexes and maps.
#pragma once

#include "heap/lost_pages.hpp"
#include "modes/check/heap_notes.hpp"

namespace pgpvac::check {

struct Losses {
  std::optional<heap::LostPages> zeroed;  // their notes have kLost
  std::optional<heap::LostPages> cut_off;

  bool any() const { return zeroed || cut_off; }
};

// After the entries of all the table's indexes have been counted. Calling it again gives the same.
Losses find_lost_pages(const cluster::Cluster& cluster, const Plan& plan, const Table& table,
                       const HeapNotes& heap);

}  // namespace pgpvac::check
