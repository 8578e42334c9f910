#include "index/sweep_driver.hpp"

#include "storage/block_scan.hpp"

namespace pgpvac::index {

bool Sweeper::sweep(storage::PageReader& file, BlockRange& range, storage::PageSink& edited,
                    const workers::Pacer& pacer) {
  return storage::scan_blocks(file, range, pacer, [&](const storage::PageOrDamage& read) {
    if (pacer.in_failsafe()) return false;
    const BlockNumber block = read.block();
    Sweep result;
    try {
      result = method_.sweep(context_, block, read.page(), dead_, edited.draft());
    } catch (const Damage& damage) {
      on_damage_(damage.in_block(block.value));
    }
    if (!states_.empty()) states_[block.value] = result.state;
    totals_.removed += result.removed;
    totals_.remaining += result.remaining;
    link_sum_ += result.link_sum;
    if (!result.record) return true;
    edited.commit_draft(block, *result.record);
    if (result.state == PageState::removable) edited.expect_another_change();
    return true;
  });
}

bool Sweeper::would_edit(storage::PageReader& file, BlockNumber block) {
  Page page;
  Page edited;
  try {
    file.read(block, page);
    return method_.sweep(context_, block, page.view(), dead_, edited).record.has_value();
  } catch (const Damage&) {
    return false;  // the sweep itself reports it
  }
}

void for_each_page_of_entries(const Verifier& method, const Context& context, PageSource& pages,
                              const std::function<bool(PageView, std::span<const Entry>)>& visit) {
  std::vector<Entry> entries;
  Page page;
  for (BlockNumber block; block < context.end; ++block) {
    entries.clear();
    try {
      pages.read(block, page);
      if (!page.view().is_new()) method.list_entries(context, block, page.view(), entries);
    } catch (const Damage&) {
      entries.clear();
    }
    if (!visit(page.view(), entries)) return;
  }
}

}  // namespace pgpvac::index
