#include "index/spgist/sweep.hpp"

#include "index/page_builder.hpp"
#include "index/tid_batch.hpp"

namespace pgpvac::index::spgist {
namespace {

// The server's own record for retired redirects, here with an image in place of offsets. Replay
// cancels the snapshots that could still be on their way to one.
WalRecordSpec redirect_record(const Version& version, Xid newest) {
  WalRecordSpec record({ResourceManager::spgist, 0x80});
  record.add(std::uint16_t{0}, OffsetNumber{0}, newest);
  constexpr std::uint16_t kNoCatalogRowsAndPadding = 0;
  return version.records_flag_catalog_relations() ? record.add(kNoCatalogRowsAndPadding) : record;
}

// What each offset of the page is to hold.
class Plan {
 public:
  // Keeps all but the redirects that no scan can need.
  Plan(PageView page, Xid horizon) : page_(page), last_(checked_last_offset(page)) {
    for (OffsetNumber offset = 1; offset <= last_; ++offset) {
      const Tuple tuple(page, offset);
      slots_[offset] = {tuple.state(), offset};
      if (tuple.state() == TupleState::redirect && tuple.redirect_xid().precedes(horizon)) {
        slots_[offset].state = TupleState::placeholder;
        newest_retired_ = newer(newest_retired_.value_or(Xid{}), tuple.redirect_xid());
      }
    }
  }

  // The parent links to the head's offset. So the first survivor moves there, and if there is
  // none, a dead tuple stands in.
  void remove_from_chain(OffsetNumber head, const Chains& chains, const TidBatch& batch) {
    OffsetNumber previous = 0;
    for (OffsetNumber offset = head; offset != 0; offset = chains.next(offset)) {
      slots_[offset].state = offset == head ? TupleState::dead : TupleState::placeholder;
      if (batch.is_dead(offset - 1)) continue;
      const OffsetNumber place = previous == 0 ? head : offset;
      slots_[place] = {TupleState::live, offset, 0};
      if (previous != 0) slots_[previous].next = place;
      previous = place;
    }
  }

  void drop_trailing_placeholders() {
    while (last_ > 0 && slots_[last_].state == TupleState::placeholder) --last_;
  }

  OffsetNumber last_offset() const { return last_; }
  std::optional<Xid> newest_retired_redirect() const { return newest_retired_; }

  void apply(Page& edited) const {
    auto special = load_special<Special>(page_);
    special.redirects = special.placeholders = 0;
    PageBuilder builder(page_, edited);
    for (const Slot& slot : std::span(slots_).subspan(1, last_)) {
      if (slot.state == TupleState::redirect) ++special.redirects;
      if (slot.state == TupleState::placeholder) ++special.placeholders;
      if (slot.state == TupleState::dead || slot.state == TupleState::placeholder) {
        Tuple::make_stub(builder.allocate(kStubSize), slot.state);
        continue;
      }
      const Bytes source = Tuple(page_, slot.source).bytes();
      std::byte* const tuple = builder.allocate(source.size());
      std::memcpy(tuple, source.data(), source.size());
      if (slot.next) Tuple::set_next(tuple, *slot.next);
    }
    builder.finish();
    store_special(edited, special);
  }

 private:
  struct Slot {
    TupleState state = TupleState::placeholder;
    OffsetNumber source = 0;           // of a live tuple or a redirect
    std::optional<OffsetNumber> next;  // if the tuple is chained anew
  };

  PageView page_;
  OffsetNumber last_;
  std::optional<Xid> newest_retired_;
  std::array<Slot, kMaxIndexItems + 1> slots_;
};

Sweep plan_chains(PageView page, tidset::Reader& dead, Plan& plan) {
  const Chains chains(page);
  TidBatch batch;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const Tuple tuple(page, offset);
    batch.add(tuple.is_live() ? tuple.heap_tid() : Tid{});
  }
  const std::uint32_t removed = batch.look_up(dead);
  for (OffsetNumber offset = 1; removed > 0 && offset <= page.last_offset(); ++offset) {
    if (chains.is_head(offset)) plan.remove_from_chain(offset, chains, batch);
  }
  return {.removed = removed, .remaining = chains.live_count() - removed};
}

}  // namespace

Sweep sweep_keeping_offsets(const Context& context, Role role, PageView page, tidset::Reader& dead,
                            Page& edited) {
  Plan plan(page, context.horizon);
  Sweep sweep = role == Role::leaf ? plan_chains(page, dead, plan) : Sweep{};
  plan.drop_trailing_placeholders();
  if (const std::optional<Xid> newest = plan.newest_retired_redirect()) {
    sweep.record = redirect_record(*context.version, *newest);
  } else if (sweep.removed > 0 || plan.last_offset() < page.last_offset()) {
    sweep.record = full_page_images_record();
  }
  if (sweep.record) plan.apply(edited);
  if (plan.last_offset() == 0) sweep.state = PageState::reusable;
  return sweep;
}

}  // namespace pgpvac::index::spgist
