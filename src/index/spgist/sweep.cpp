#include "index/spgist/sweep.hpp"

#include "index/spgist/plan.hpp"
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

Sweep plan_chains(PageView page, tidset::Reader& dead, Plan& plan) {
  const Chains chains(page);
  TidBatch batch;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const Tuple tuple(page, offset);
    // A TID for every offset keeps the batch in step with the page. Tid{} is never dead.
    batch.add(tuple.is_live() ? tuple.heap_tid() : Tid{});
  }
  const std::uint32_t removed = batch.look_up(dead);
  const auto is_dead = [&](OffsetNumber offset) { return batch.is_dead(offset - 1); };
  for (OffsetNumber offset = 1; removed > 0 && offset <= page.last_offset(); ++offset) {
    if (chains.is_head(offset)) plan.remove_from_chain(offset, chains, is_dead);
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
