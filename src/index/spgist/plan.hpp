// Editing a page whose tuples must keep their offsets, because links lead to them: an inner page,
// or a leaf other than the root. A Plan says what each offset is to hold, and only apply() writes.
#pragma once

#include <optional>
#include <span>

#include "index/spgist/page.hpp"

namespace pgpvac::index::spgist {

class Plan {
 public:
  // At first every tuple stays as it is, except that a redirect older than the horizon becomes a
  // placeholder, because no scan can need it any more. Without a horizon, every redirect does.
  Plan(PageView page, std::optional<Xid> horizon);

  // Takes the dead rows out of one chain. The parent's downlink leads to the head's offset, so the
  // first surviving tuple moves there. If none survives, the head becomes a dead tuple. Every other
  // offset that is vacated becomes a placeholder.
  template <typename IsDead>
  void remove_from_chain(OffsetNumber head, const Chains& chains, IsDead is_dead) {
    OffsetNumber previous = 0;
    for (OffsetNumber offset = head; offset != 0; offset = chains.next(offset)) {
      slots_[offset].state = offset == head ? TupleState::dead : TupleState::placeholder;
      if (is_dead(offset)) continue;
      const OffsetNumber place = previous == 0 ? head : offset;
      slots_[place] = {TupleState::live, offset, 0};
      if (previous != 0) slots_[previous].next = place;
      previous = place;
    }
  }

  void drop_trailing_placeholders();

  OffsetNumber last_offset() const { return last_; }
  std::optional<Xid> newest_expired_redirect() const { return newest_expired_; }

  // If there are `new_tids`, each live tuple gets the one that has its old offset for an index.
  void apply(Page& edited, std::span<const Tid> new_tids = {}) const;

 private:
  struct Slot {
    TupleState state = TupleState::placeholder;
    OffsetNumber source = 0;           // where a live tuple or a redirect is copied from
    std::optional<OffsetNumber> next;  // the tuple's new successor, if its chain was rebuilt
  };

  PageView page_;
  OffsetNumber last_;
  std::optional<Xid> newest_expired_;
  std::array<Slot, kMaxIndexItems + 1> slots_;
};

}  // namespace pgpvac::index::spgist
