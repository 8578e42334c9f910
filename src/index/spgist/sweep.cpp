#include "index/spgist/sweep.hpp"

#include "index/page_builder.hpp"
#include "index/tid_batch.hpp"

namespace pgpvac::index::spgist {
namespace {

// XLOG_SPGIST_VACUUM_REDIRECT, spgxlog.h
constexpr RecordType kSpgistVacuumRedirect{ResourceManager::spgist, 0x80};

// A page that loses redirect tuples is logged in the server's own record type, with a page image in
// place of the list of offsets. A scan on a standby may still be on its way to such a tuple, so
// replay cancels the snapshots up to `newest`, the latest of their XIDs.
WalRecordSpec redirect_record(const Version& version, Xid newest) {
  // The fields of spgxlogVacuumRedirect.
  constexpr std::uint16_t kOffsetCount = 0;      // nToPlaceholder
  constexpr OffsetNumber kFirstPlaceholder = 0;  // firstPlaceholder
  constexpr std::uint16_t kNotCatalog = 0;       // isCatalogRel, and a byte of padding
  WalRecordSpec record(kSpgistVacuumRedirect);
  record.add(kOffsetCount, kFirstPlaceholder, newest);
  return version.records_flag_catalog_relations() ? record.add(kNotCatalog) : record;
}

// What each offset of the page is to hold after the sweep. The page is only written by apply().
class Plan {
 public:
  // At first every tuple stays as it is, except that a redirect older than the horizon becomes a
  // placeholder, because no scan can need it any more.
  Plan(PageView page, Xid horizon) : page_(page), last_(checked_last_offset(page)) {
    for (OffsetNumber offset = 1; offset <= last_; ++offset) {
      const Tuple tuple(page, offset);
      slots_[offset] = {tuple.state(), offset};
      if (tuple.state() == TupleState::redirect && tuple.redirect_xid().precedes(horizon)) {
        slots_[offset].state = TupleState::placeholder;
        newest_expired_ = newer(newest_expired_.value_or(Xid{}), tuple.redirect_xid());
      }
    }
  }

  // Takes the dead rows out of one chain. The parent's downlink leads to the head's offset, so the
  // first surviving tuple moves there. If none survives, the head becomes a dead tuple. Every other
  // offset that is vacated becomes a placeholder.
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
  std::optional<Xid> newest_expired_redirect() const { return newest_expired_; }

  void apply(Page& edited) const {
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
      const Bytes source =
          Tuple(page_, slot.source).bytes();  // where a live tuple or a redirect is copied from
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
    std::optional<OffsetNumber> next;  // the tuple's new successor, if its chain was rebuilt
  };

  PageView page_;
  OffsetNumber last_;
  std::optional<Xid> newest_expired_;
  std::array<Slot, kMaxIndexItems + 1> slots_;
};

Sweep plan_chains(PageView page, tidset::Reader& dead, Plan& plan) {
  const Chains chains(page);
  TidBatch batch;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const Tuple tuple(page, offset);
    // A TID for every offset keeps the batch in step with the page. Tid{} is never dead.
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
  if (const std::optional<Xid> newest = plan.newest_expired_redirect()) {
    sweep.record = redirect_record(*context.version, *newest);
  } else if (sweep.removed > 0 || plan.last_offset() < page.last_offset()) {
    sweep.record = full_page_images_record();
  }
  if (sweep.record) plan.apply(edited);
  if (plan.last_offset() == 0) sweep.state = PageState::reusable;
  return sweep;
}

}  // namespace pgpvac::index::spgist
