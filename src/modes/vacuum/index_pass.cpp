#include "modes/vacuum/index_pass.hpp"

#include <algorithm>

#include "format/maps.hpp"
#include "modes/vacuum/index_pages.hpp"
#include "modes/vacuum/map_files.hpp"
#include "workers/pool.hpp"

namespace pgpvac::vacuum {
namespace {

using index::PageState;

std::span<PageState> states_of(const Assignment& work, const IndexJob& index) {
  return work.space.index_pages.span().subspan(index.first_block, index.blocks_to_sweep());
}

// The damaged part may hold entries for any dead TID.
void give_up(const Assignment& work, const IndexJob& index, const Damage& damage) {
  work.report(*index.relation, damage);
  work.run.indexes[index.number].damaged = true;
  work.state().keep_dead = true;
}

class Sweeper {
 public:
  Sweeper(const Assignment& work, const IndexJob& index, tidset::Reader& dead)
      : work_(work),
        index_(index),
        context_(index_context(work, index)),
        states_(states_of(work, index)),
        reader_(work.reader_of(index)),
        dead_(dead) {}

  // Returns whether it got to the end.
  bool sweep(BlockRange range) {
    workers::note_mapped_file(index_.path);
    while (!range.empty() && !work_.poll() && !work_.in_failsafe()) {
      const storage::PageRun run = reader_.scan(range);
      for (; range.first < run.blocks.end && !work_.run.requests.stopping(); ++range.first) {
        sweep_page(range.first, run[range.first]);
      }
      work_.run.progress->advance(run.blocks.size());
    }
    IndexTally& tally = work_.run.indexes[index_.number];
    tally.removed += totals_.removed;
    tally.remaining += totals_.remaining;
    tally.pages_written += pages_written_;
    tally.link_sum += link_sum_;
    if (dead_.highest_asked() >= work_.job.end && work_.job.end.value > 0)
      work_.tally().indexed_past_end = true;
    return range.empty();
  }

 private:
  void sweep_page(BlockNumber block, PageView page) {
    index::Sweep result;
    try {
      verify_page(page, block, work_.checksums());
      result = index_.method->sweep(context_, block, page, dead_, work_.writer.draft());
    } catch (const Damage& damage) {
      give_up(work_, index_, damage.in_block(block.value));
    }
    states_[block.value] = result.state;
    totals_.removed += result.removed;
    totals_.remaining += result.remaining;
    link_sum_ += result.link_sum;
    if (result.form) {
      work_.writer.commit_draft(work_.target(*index_.relation), block, *result.form);
      ++pages_written_;
    }
    const PageCosts& costs = work_.run.plan.costs;
    work_.charge(costs.read + (result.form ? costs.write : 0));
  }

  const Assignment& work_;
  const IndexJob& index_;
  index::Context context_;
  std::span<PageState> states_;
  storage::ForkReader& reader_;
  tidset::Reader& dead_;
  index::Totals totals_;
  std::uint64_t pages_written_ = 0;
  std::uint64_t link_sum_ = 0;
};

bool sweep_chunk(const Assignment& work, workers::Chunk chunk, tidset::Reader& dead) {
  for (const IndexJob& index : work.job.indexes) {
    const std::uint64_t first = std::max(chunk.first, index.first_block);
    const std::uint64_t end = std::min(chunk.end, index.first_block + index.blocks_to_sweep());
    if (first >= end || !work.run.indexes[index.number].in_pass) continue;
    const BlockRange range{{static_cast<std::uint32_t>(first - index.first_block)},
                           {static_cast<std::uint32_t>(end - index.first_block)}};
    if (!Sweeper(work, index, dead).sweep(range)) return false;
  }
  return true;
}

// The states have served their purpose, and become the map's slots.
void record_reusable_pages(const Assignment& work, const IndexJob& index,
                           std::span<PageState> states) {
  const std::span slots(reinterpret_cast<std::uint8_t*>(states.data()), states.size());
  for (std::uint8_t& slot : slots) {
    slot = slot == static_cast<std::uint8_t>(PageState::reusable) ? free_space_map::kWholePage : 0;
  }
  MapFile map(work, index, Fork::free_space_map);
  if (map.exists() || !all_zero(std::as_bytes(slots))) store_free_space(map, slots, index.end);
}

// A walk along an index's links has no other way to hear of a stop.
class InterruptiblePages final : public index::PageSource {
 public:
  explicit InterruptiblePages(IndexPages& pages) : pages_(pages) {}
  void read(BlockNumber block, Page& into) override {
    if (pages_.interrupted()) throw workers::Stopped();
    pages_.read(block, into);
  }

 private:
  IndexPages& pages_;
};

// The sweeps go by block number, and so do not depend on the links. Searches do.
void verify_links(const Assignment& work, const IndexJob& index, IndexPages& pages) {
  InterruptiblePages source(pages);
  try {
    index.method->verify_structure(index_context(work, index), source,
                                   [&](const Damage& damage) { give_up(work, index, damage); });
  } catch (const workers::Stopped&) {
    // The steps that follow hear of it by themselves.
  }
}

void conclude(const Assignment& work, const IndexJob& index, bool last_pass) {
  IndexTally& tally = work.run.indexes[index.number];
  const index::Context context = index_context(work, index);
  IndexPages pages(work, index, tally.pages_written > 0);
  tidset::Reader dead(work.space.tree);
  const index::Totals linked = index.method->sweep_linked_pages(context, pages, dead);
  tally.removed += linked.removed;
  tally.remaining += linked.remaining;
  if (!last_pass) return;
  if (!index.method->sums_links() || tally.link_sum != 0) {
    verify_links(work, index, pages);
    if (tally.damaged) return;
  }

  tally.cleaned = true;
  const std::span<PageState> states = states_of(work, index);
  // The server hands a deleted page's predicate locks to its sibling. Those in a state file stay
  // where they are, so their pages must too.
  if (work.run.subject.transactions.is_predicate_locked(index.relation->locator.database,
                                                        index.relation->oid)) {
    std::ranges::replace(states, PageState::removable, PageState::in_use);
  }
  if (work.run.options.dry_run) {
    // The emptied pages are not there to be read, so all are taken to go.
    if (index.method->uses_free_space_map()) {
      tally.pages_deleted =
          static_cast<std::uint32_t>(std::ranges::count(states, PageState::removable));
    }
    std::ranges::replace(states, PageState::removable, PageState::reusable);
  } else if (index.method->always_restructures() ||
             std::find(states.begin(), states.end(), PageState::removable) != states.end()) {
    tally.pages_deleted =
        index.method->restructure(context, pages, states, {tally.removed, tally.remaining});
    if (tally.pages_deleted > 0 && index.method->reuses_pages_unannounced())
      work.log_conflict(context.next_xid.xid());
  }
  if (index.method->uses_free_space_map()) record_reusable_pages(work, index, states);
}

void order_before_heap(const Assignment& work) {
  for (const IndexJob& index : work.job.indexes) work.writer.order(index.relation->locator);
}

}  // namespace

bool choose_indexes(const Assignment& work, bool has_dead) {
  bool any = false;
  for (const IndexJob& index : work.job.indexes) {
    IndexTally& tally = work.run.indexes[index.number];
    if (tally.pages_written > 0) work.writer.flush();  // the sweep reads the file itself
    IndexPages pages(work, index, false);
    tally.in_pass = false;
    tally.remaining = tally.link_sum = 0;
    try {
      index.method->verify_identity(index_context(work, index), pages);
      tally.in_pass = index.method->holds_tids() &&
                      (has_dead || index.method->wants_cleanup(index_context(work, index), pages));
    } catch (const Damage& damage) {
      give_up(work, index, damage);
    }
    any |= tally.in_pass;
  }
  return any;
}

void sweep_indexes(const Assignment& work) {
  if (!work.active) return;
  // Each worker logs it for itself, which puts it before all of that worker's records.
  work.log_conflict(work.tally().heap.removal_horizon);
  tidset::Reader dead(work.space.tree);
  for (workers::Chunk chunk; !(chunk = work.state().pass_cursor.claim()).empty();) {
    if (sweep_chunk(work, chunk, dead)) continue;
    work.state().left_early = true;
    return;
  }
}

void conclude_indexes(const Assignment& work, bool last_pass) {
  for (workers::Chunk claim; work.active && !(claim = work.state().pass_cursor.claim()).empty();) {
    const IndexJob& index = work.job.indexes[claim.first];
    const IndexTally& tally = work.run.indexes[index.number];
    try {
      if (tally.in_pass && !tally.damaged) conclude(work, index, last_pass);
    } catch (const Damage& damage) {
      give_up(work, index, damage);
    }
  }
  order_before_heap(work);
}

}  // namespace pgpvac::vacuum
