// Mending one heap page in memory. No line pointer that an index may use is ever freed, so a page
// is right whatever becomes of its indexes.
#pragma once

#include "check/heap_page.hpp"

namespace pgpvac::repair {

struct Permissions {
  bool discard = false;
  // Freezing rubs out the hints that show a commit log to be wiped.
  bool freeze = true;
};

struct Mending {
  std::vector<check::Flaw> mended;
  std::vector<check::Flaw> discarded;
  std::vector<check::Flaw> left;
  bool edited = false;
  OffsetSet killed;       // now dead pointers, whose index entries should go
  heap::Unfrozen oldest;  // the table's horizons must come down to these
  check::PageFindings after;
};

class PageMender {
 public:
  PageMender(const check::Subject& subject, const check::Table& table,
             const catalog::ToastIndex* toast, Permissions permissions);

  // The result depends on nothing but the page.
  Mending mend(BlockNumber block, Page& page);

 private:
  std::optional<check::Remedy> next_remedy(const check::PageFindings& found, bool frozen) const;
  void apply(check::Remedy remedy, Page& page, Mending& mending);
  void freeze(Page& page);

  Permissions permissions_;
  heap::Rules rules_;
  heap::PagePlanner planner_;
  check::HeapPageCheck check_;
};

}  // namespace pgpvac::repair
