// All that is wrong with one heap page, and what the page allows its maps and indexes to say.
#pragma once

#include "modes/check/tuple_header.hpp"
#include "modes/check/values.hpp"

namespace pgpvac::check {

// What is known of one heap block. The two low bits are those that the visibility map may set.
using BlockNote = std::uint16_t;
namespace block_note {
inline constexpr BlockNote kFlawed = 0x04;
inline constexpr BlockNote kHasExternal = 0x08;
inline constexpr BlockNote kFlaggedVisible = 0x10;
inline constexpr BlockNote kLogGap = 0x20;
inline constexpr BlockNote kEdited = 0x40;  // by a repair, so the map must not vouch for it
inline constexpr BlockNote kZero = 0x80;
inline constexpr BlockNote kLost = 0x100;  // it is all zero, and an index or a map knows better
inline constexpr BlockNote kUndecided = 0x200;       // see PageFindings::undecided()
inline constexpr BlockNote kAllTargetsLive = 0x400;  // see HeapNotes::live_roots
}  // namespace block_note

struct Flaw {
  Damage damage;  // without a block
  Remedy remedy = Remedy::discard;
  OffsetSet pointers;  // all that have this very damage; empty if it is the page's
  heap::Unfrozen unfrozen;

  unsigned count() const { return std::max(pointers.size(), 1U); }
  // Empty where that of the damage's code holds.
  std::string_view advice() const;
};

struct PageFindings {
  std::vector<Flaw> flaws;
  OffsetSet targets;  // where an index entry may lead; anywhere, if the page does not tell
  OffsetSet visible;
  OffsetSet
      live_roots;  // of the chains that have a visible version; none, if the page does not tell
  BlockNote notes = 0;

  bool needs(Remedy remedy) const;
  // Whether some tuple or chain has no verdict, so that the page as a whole cannot be judged.
  bool undecided() const;
  // The rows whose damage would go away with other catalog rows, counters or commit log.
  OffsetSet misfits() const;
};

class HeapPageCheck {
 public:
  HeapPageCheck(const cluster::Cluster& cluster, const Table& table,
                const catalog::ToastIndex* toast = nullptr);

  // Both results are valid until the next call. An edited page has no checksum yet.
  const PageFindings& check(const storage::PageOrDamage& read);
  const PageFindings& check_edited(PageView page) { return check({page, {}, false}); }

 private:
  void check_tuples(PageView page);
  void check_lsn(PageView page);
  void check_planned(PageView page, const heap::PagePlan& plan);
  void check_one_by_one(PageView page);
  void check_bare_pointer(PageView page, OffsetNumber offset);
  void check_layout(PageView page);
  void check_values(PageView page);
  const HeaderFinding& look_up(TupleHeader header, Xid xvac);
  void add(const Damage& damage, OffsetNumber offset, Remedy remedy = Remedy::discard,
           heap::Unfrozen unfrozen = {});

  const cluster::Cluster& cluster_;
  const Table& table_;
  std::optional<ValueCheck> values_;
  heap::PagePlanner planner_;
  PageFindings found_;
  // A flood of damage throws once for each header, not for each tuple.
  std::array<std::optional<std::pair<TupleHeader, HeaderFinding>>, 16> recent_headers_;
};

}  // namespace pgpvac::check
