// Follows the line pointers of one heap page through its WAL records, to learn each row version
// that the page has held.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "modes/export/deep/record_finder.hpp"
#include "modes/export/deep/trace.hpp"

namespace pgpvac::row_export::deep {

class PageHistory {
 public:
  using Visitor = std::function<void(const Trace&)>;

  // `visit` gets each version once, as soon as no later record can add to what is known of it.
  PageHistory(BlockNumber block, Visitor visit) : block_(block), visit_(std::move(visit)) {}

  // `reference` is the record's reference to this page. A record that makes no sense is a gap.
  void replay(const FoundRecord& found, const ParsedRecord& record,
              const BlockReference& reference);
  // Visits the versions that remain.
  void finish();

 private:
  void take_image(PageView image, Lsn lsn);
  void add(const LoggedTuple& added, OffsetNumber old_version, Xid xmin, Lsn lsn);
  void place(Trace trace);
  void retire(std::optional<Trace>& slot);
  void set_all_aside();
  std::optional<Trace>& slot_at(OffsetNumber offset);

  BlockNumber block_;
  Visitor visit_;
  std::uint32_t stretch_ = 0;
  // What each line pointer leads to, by offset. Records name rows only by offset, and an offset may
  // have been given to another row during a gap in the WAL. So a gap moves all of these to aside_.
  std::vector<std::optional<Trace>> slots_;
  // Both are keyed by a hash of the version's offset, xmin and contents.
  std::unordered_map<std::size_t, Trace> aside_;
  std::unordered_set<std::size_t> visited_;
};

}  // namespace pgpvac::row_export::deep
