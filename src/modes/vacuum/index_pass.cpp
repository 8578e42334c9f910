#include "modes/vacuum/index_pass.hpp"

#include <algorithm>

#include "format/maps.hpp"
#include "index/sweep_driver.hpp"
#include "modes/vacuum/map_files.hpp"

namespace pgpvac::vacuum {
namespace {

using index::PageState;

// Fewer than these are not worth a phase of their own.
constexpr std::ptrdiff_t kManyEmptyLeaves = 32;

// A walk along an index's links has no other way to hear of a stop.
class InterruptiblePages final : public storage::PageSource {
 public:
  explicit InterruptiblePages(storage::PageStore& pages) : pages_(pages) {}
  void read(BlockNumber block, Page& into) override {
    if (pages_.interrupted()) throw workers::Stopped();
    pages_.read(block, into);
  }

 private:
  storage::PageStore& pages_;
};

}  // namespace

bool IndexPass::choose(bool has_dead) {
  bool any = false;
  for (const IndexJob& index : job_.indexes) {
    IndexTally& tally = tallies_.of(index);
    if (tally.pages_written > 0) table_.batcher().flush();  // the sweep reads the file itself
    commit::ForkStore pages = table_.store(index, table_.index_file(index));
    const index::Context context = table_.index_context(index);
    tally.in_pass = tally.links_unchecked = tally.has_many_empty_leaves = false;
    try {
      index.method->verifier->verify_identity(context, pages);
      tally.in_pass =
          index.holds_tids() && (has_dead || index.method->vacuumer->wants_cleanup(context, pages));
    } catch (const Damage& damage) {
      give_up(index, damage);
    }
    if (!tally.in_pass) continue;
    tally.remaining = tally.link_sum = 0;
    tally.cleaned = false;
    any = true;
  }
  return any;
}

void IndexPass::sweep(workers::BlockLoop& loop) {
  // Each worker logs it for itself, which puts it before all of that worker's records.
  table_.log_conflict(tallies_.of(job_).heap.removal_horizon);
  tidset::Reader dead(tree_);
  const bool completed = loop.run([&](std::size_t place, BlockRange& range) {
    return !tallies_.of(job_.indexes[place]).in_pass || sweep_range(place, range, dead);
  });
  if (!completed) signals_.end_early(PassEnd::interrupted);
}

// Calls `step` with the pages of an index that is in this pass and has shown no damage.
template <typename Step>
void IndexPass::edit(std::size_t place, Step step) {
  const IndexJob& index = job_.indexes[place];
  IndexTally& tally = tallies_.of(index);
  if (!tally.in_pass || tally.damaged) return;
  commit::ForkStore pages = table_.store(index, table_.index_file(index));
  try {
    step(index, pages);
  } catch (const Damage& damage) {
    give_up(index, damage);
  }
  tally.pages_written += pages.pages_written();
}

void IndexPass::finish(workers::ChunkCursor& indexes, bool last_pass) {
  indexes.for_each_claimed([&](std::size_t place) {
    edit(place, [&](const IndexJob& /*index*/, commit::ForkStore& pages) {
      finish_index(place, pages, last_pass);
    });
    return true;
  });
}

bool IndexPass::has_many_empty_leaves() const {
  return std::ranges::any_of(job_.indexes, [&](const IndexJob& index) {
    return tallies_.of(index).has_many_empty_leaves;
  });
}

bool IndexPass::has_unchecked_links() const {
  return std::ranges::any_of(
      job_.indexes, [&](const IndexJob& index) { return tallies_.of(index).links_unchecked; });
}

bool IndexPass::has_suspect_links() const {
  return std::ranges::any_of(job_.indexes, [&](const IndexJob& index) {
    return tallies_.of(index).links_unchecked && index.method->traits.sums_links;
  });
}

void IndexPass::unlink_leaves(workers::ChunkCursor& blocks) {
  workers::BlockLoop(blocks, job_.index_blocks).run([&](std::size_t place, BlockRange& range) {
    edit(place, [&](const IndexJob& index, commit::ForkStore& pages) {
      IndexTally& tally = tallies_.of(index);
      if (!tally.has_many_empty_leaves) return;
      tally.pages_deleted += index.method->vacuumer->unlink_leaves(table_.index_context(index),
                                                                   pages, states_of(place), range);
    });
    return true;
  });
}

void IndexPass::restructure(workers::ChunkCursor& indexes) {
  indexes.for_each_claimed([&](std::size_t place) {
    edit(place, [&](const IndexJob& index, commit::ForkStore& pages) {
      const index::Traits& traits = index.method->traits;
      const IndexTally& tally = tallies_.of(index);
      const std::span<PageState> states = states_of(place);
      if (tally.cleaned) unlink_pages(index, pages, states);
      if (traits.needs_restructuring && (tally.cleaned || tally.links_unchecked) &&
          std::ranges::count(states, PageState::removable) > 0)
        signals_.keep_dead = true;
      if (tally.cleaned && traits.uses_free_space_map) record_reusable_pages(index, states);
    });
    return true;
  });
  // No crash may keep a heap page with freed pointers, and lose an index page without their
  // entries.
  for (const IndexJob& index : job_.indexes) table_.batcher().order(index.relation->locator);
}

std::span<PageState> IndexPass::states_of(std::size_t place) const {
  return states_.subspan(job_.index_blocks.first_of(place), job_.indexes[place].blocks_to_sweep());
}

bool IndexPass::sweep_range(std::size_t place, BlockRange& range, tidset::Reader& dead) {
  const IndexJob& index = job_.indexes[place];
  storage::PageReader& file = table_.index_file(index);
  commit::ForkStore edited = table_.store(index, file);
  index::Sweeper sweeper(*index.method->vacuumer, table_.index_context(index), dead,
                         states_of(place), [&](const Damage& damage) { give_up(index, damage); });
  const bool completed = table_.pass_over(
      {index.relation->locator, job_.index_blocks, place}, range, edited,
      [&](BlockNumber block) { return sweeper.would_edit(file, block); },
      [&](BlockRange& part) { return sweeper.sweep(file, part, edited, table_.pacer()); });

  IndexTally& tally = tallies_.of(index);
  tally.removed += sweeper.totals().removed;
  tally.remaining += sweeper.totals().remaining;
  tally.link_sum += sweeper.link_sum();
  tally.pages_written += edited.pages_written();
  if (dead.highest_asked() >= job_.end && job_.end.value > 0)
    tallies_.of(job_).indexed_past_end = true;
  return completed;
}

void IndexPass::finish_index(std::size_t place, commit::ForkStore& pages, bool last_pass) {
  const IndexJob& index = job_.indexes[place];
  const index::Traits& traits = index.method->traits;
  IndexTally& tally = tallies_.of(index);
  tidset::Reader dead(tree_);
  const index::Totals linked =
      index.method->vacuumer->sweep_linked_pages(table_.index_context(index), pages, dead);
  tally.removed += linked.removed;
  tally.remaining += linked.remaining;
  // A dry run cannot read its edits back. unlink_pages() counts those pages for it.
  if (table_.writes()) {
    const index::Context context = table_.index_context(index);
    const std::uint32_t unlinked =
        index.method->vacuumer->remove_dead_pages(context, pages, dead, states_of(place));
    tally.pages_deleted += unlinked;
    // The run may stop before unlink_pages().
    if (unlinked > 0 && traits.reuses_pages_unannounced)
      table_.log_conflict(context.next_xid.xid());
  }
  if (!last_pass) return;
  if (!traits.sums_links || tally.link_sum != 0) verify_links(index, pages);
  if (tally.damaged || tally.links_unchecked) return;

  tally.cleaned = true;
  // The server hands a deleted page's predicate locks to its sibling. Those of a prepared
  // transaction lie in its state file and stay where they are, so their pages must too.
  const catalog::Relation& relation = *index.relation;
  const std::span<PageState> states = states_of(place);
  if (!traits.needs_restructuring &&
      table_.cluster().transactions.is_predicate_locked(relation.locator.database, relation.oid))
    std::ranges::replace(states, PageState::removable, PageState::in_use);
  tally.has_many_empty_leaves =
      traits.shares_unlinking && table_.writes() &&
      std::ranges::count(states, PageState::removable) >= kManyEmptyLeaves;
}

// The sweeps go by block number, and so do not depend on the links. The server's searches do.
void IndexPass::verify_links(const IndexJob& index, storage::PageStore& pages) {
  InterruptiblePages source(pages);
  try {
    index.method->verifier->verify_structure(table_.index_context(index), source,
                                             [&](const Damage& damage) { give_up(index, damage); });
  } catch (const workers::Stopped&) {
    tallies_.of(index).links_unchecked = true;
  }
}

void IndexPass::unlink_pages(const IndexJob& index, storage::PageStore& pages,
                             std::span<PageState> states) {
  const index::Traits& traits = index.method->traits;
  IndexTally& tally = tallies_.of(index);
  const auto removable =
      static_cast<std::uint32_t>(std::ranges::count(states, PageState::removable));
  if (!table_.writes()) {
    // A dry run cannot read the emptied pages back, so it assumes that all of them would go.
    if (traits.uses_free_space_map) tally.pages_deleted = removable;
    std::ranges::replace(states, PageState::removable, PageState::reusable);
  } else if (traits.always_restructures || removable > 0) {
    const index::Context context = table_.index_context(index);
    tally.pages_deleted += index.method->vacuumer->restructure(context, pages, states,
                                                               {tally.removed, tally.remaining});
    if (tally.pages_deleted > 0 && traits.reuses_pages_unannounced)
      table_.log_conflict(context.next_xid.xid());
  }
}

// The states have served their purpose, so their memory becomes the map's slots.
void IndexPass::record_reusable_pages(const IndexJob& index, std::span<PageState> states) {
  const std::span slots(reinterpret_cast<std::uint8_t*>(states.data()), states.size());
  for (std::uint8_t& slot : slots) {
    slot = slot == static_cast<std::uint8_t>(PageState::reusable) ? free_space_map::kWholePage : 0;
  }
  MapFile map(table_, index, Fork::free_space_map, tallies_.of(job_));
  if (map.exists() || !all_zero(std::as_bytes(slots))) store_free_space(map, slots, index.end);
}

void IndexPass::give_up(const IndexJob& index, const Damage& damage) {
  table_.report(index, damage);
  tallies_.of(index).damaged = true;
  signals_.keep_dead = true;
}

}  // namespace pgpvac::vacuum
