#include "index/spgist/plan.hpp"

#include "index/page_builder.hpp"

namespace pgpvac::index::spgist {

Plan::Plan(PageView page, std::optional<Xid> horizon)
    : page_(page), last_(checked_last_offset(page)) {
  for (OffsetNumber offset = 1; offset <= last_; ++offset) {
    const Tuple tuple(page, offset);
    slots_[offset] = {tuple.state(), offset};
    if (tuple.state() != TupleState::redirect) continue;
    if (horizon && !tuple.redirect_xid().precedes(*horizon)) continue;
    slots_[offset].state = TupleState::placeholder;
    newest_expired_ = newer(newest_expired_.value_or(Xid{}), tuple.redirect_xid());
  }
}

void Plan::drop_trailing_placeholders() {
  while (last_ > 0 && slots_[last_].state == TupleState::placeholder) --last_;
}

void Plan::apply(Page& edited, std::span<const Tid> new_tids) const {
  auto special = load_special<Special>(page_);
  special.redirects = special.placeholders = 0;
  PageBuilder builder(page_, edited);
  for (const Slot& slot : std::span(slots_).subspan(1, last_)) {
    if (slot.state == TupleState::redirect) ++special.redirects;
    if (slot.state == TupleState::placeholder) ++special.placeholders;
    if (slot.state == TupleState::dead || slot.state == TupleState::placeholder) {
      Tuple::form_dead_tuple(builder.allocate(kDeadTupleSize), slot.state);
      continue;
    }
    const Bytes source = Tuple(page_, slot.source).bytes();
    std::byte* const tuple = builder.allocate(source.size());
    std::memcpy(tuple, source.data(), source.size());
    if (slot.next) Tuple::set_next(tuple, *slot.next);
    if (!new_tids.empty() && slot.state == TupleState::live) {
      store_tid(tuple + Tuple::kTidAt, new_tids[slot.source]);
    }
  }
  builder.finish();
  store_special(edited, special);
}

}  // namespace pgpvac::index::spgist
