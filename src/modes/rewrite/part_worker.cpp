#include "modes/rewrite/part_worker.hpp"

#include <fmt/format.h>

#include <utility>

#include "commit/new_files.hpp"
#include "modes/rewrite/heap_copy.hpp"
#include "modes/rewrite/heap_map.hpp"
#include "modes/rewrite/toast_check.hpp"

namespace pgpvac::rewrite {
namespace {

// One fork of a part's new files.
class CountedFork final : public storage::NewPages {
 public:
  CountedFork(const Destination& destination, const PartWork& work, Fork fork,
              const workers::Pacer& pacer) {
    if (destination.batcher == nullptr) return;
    writer_.emplace(*destination.batcher, *destination.policy,
                    commit::Target{work.target, fork, work.part->is_logged()}, pacer);
  }

  Page& draft() override { return writer_ ? writer_->draft() : discarded_; }
  void commit_draft(BlockNumber block) override {
    if (writer_) writer_->commit_draft(block);
    ++pages_;
  }
  // Since the last call.
  std::uint64_t take_count() { return std::exchange(pages_, 0); }

 private:
  Page discarded_;
  std::optional<commit::NewForkWriter> writer_;
  std::uint64_t pages_ = 0;
};

// An index uses only the first.
struct CountedForks {
  CountedForks(const Destination& destination, const PartWork& work, const workers::Pacer& pacer)
      : main(destination, work, Fork::main, pacer),
        free_space(destination, work, Fork::free_space_map, pacer),
        visibility(destination, work, Fork::visibility_map, pacer) {}

  NewHeap all() { return {main, free_space, visibility}; }

  CountedFork main;
  CountedFork free_space;
  CountedFork visibility;
};

bool writes_while_mapping(const Destination& destination, const Part& heap) {
  return destination.batcher != nullptr && heap.is_replaced && heap.keeps_no_old_versions;
}

}  // namespace

index::Context PartWorker::context() const {
  const Part& heap = work_.job->parts[work_.part->heap];
  return {&cluster_.version(),
          work_.part->end,
          cluster_.transactions.next_xid(),
          heap.rules.cutoffs.oldest_xmin,
          cluster_.support_function(*work_.part->relation),
          &work_.part->relation->description};
}

void PartWorker::run_tasks(workers::Turns& turns, workers::StagedWork& tasks,
                           const std::function<bool()>& goes_on) const {
  while (goes_on() && work_.is_under_way()) {
    if (pacer_.poll()) throw workers::Stopped();
    if (!turns.run_task(tasks)) return;
  }
}

void PartWorker::map_rows(const Destination& destination) {
  CountedForks forks(destination, work_, pacer_);
  HeapWriter writer(cluster_, work_, old_, forks.all());
  const bool writes = writes_while_mapping(destination, *work_.part);
  run_tasks(work_.state->mapping,
            *make_heap_mapper(cluster_, work_, old_, writes ? &writer : nullptr),
            [] { return true; });
}

void PartWorker::list_dropped_values() {
  rewrite::list_dropped_values(cluster_, work_, old_);
}

void PartWorker::verify_values() {
  const std::uint64_t of_chunks =
      work_.toast_state != nullptr ? work_.toast_state->toast_digest : 0;
  if (work_.state->toast_digest != of_chunks) require_complete_values(cluster_, work_, old_);
}

void PartWorker::write(const Destination& destination, bool is_verified,
                       const std::function<bool()>& goes_on) {
  const Part& part = *work_.part;
  PartState& state = *work_.state;
  CountedForks forks(destination, work_, pacer_);
  CountedFork& main = forks.main;
  const auto count_and_go_on = [&] {
    const std::uint64_t written = state.pages_written += main.take_count();
    workers::raise_to(state.peak_pages, static_cast<std::int64_t>(written - state.pages_released));
    return goes_on();
  };
  if (part.is_heap()) {
    // The size of a new heap is known from its map, so measuring needs no second pass.
    if (destination.batcher == nullptr || (!is_verified && writes_while_mapping(destination, part)))
      return;
    HeapWriter writer(cluster_, work_, old_, forks.all());
    return run_tasks(state.writing, *make_heap_copier(work_, old_, writer), count_and_go_on);
  }

  if (!is_verified) part.method->verifier->verify_identity(context(), old_);
  // An index whose build has failed is not kept in step with its table.
  const bool is_trusted = part.relation->is_valid && !is_verified;
  index::TidTranslator tids(work_.map,
                            is_trusted ? index::Dangling::is_damage : index::Dangling::is_dropped);
  std::uint64_t link_sum = 0;
  const index::Load load{context(), part.definition, old_, main, tids, work_.carried, link_sum};
  run_tasks(state.writing, *part.method->rewriter->start(load), count_and_go_on);
  state.entries_kept += tids.kept();
  state.entries_removed += tids.removed();
  state.link_sum += link_sum;
}

void PartWorker::verify_unread_pages() {
  const index::AccessMethod& method = *work_.part->method;
  std::vector<index::Entry> entries;
  for_each_claim(work_.state->next_to_verify, work_.part->end, [&](BlockRange blocks) {
    old_.scan(
        blocks, [&](BlockNumber block) { return !work_.is_released(block); },
        [&](BlockNumber block, PageView page) {
          entries.clear();
          if (!page.is_new()) method.verifier->list_entries(context(), block, page, entries);
          work_.state->link_sum += method.rewriter->link_sum(block, page);
        });
  });
}

void PartWorker::verify_whole_index() {
  const Part& part = *work_.part;
  const index::Traits& traits = part.method->traits;
  if (!traits.sums_links || work_.state->link_sum != 0) {
    // The walk would catch an exception from here as its own.
    std::optional<Damage> first;
    part.method->verifier->verify_structure(context(), old_, [&](const Damage& damage) {
      if (!first) first = damage;
    });
    if (first) throw Damage(*first);
  }

  // A row that is dead to every new snapshot may have lost its entry already.
  const Outcome& heap = work_.heap_state->outcome;
  const std::uint64_t entries = work_.state->entries_kept;
  const std::uint64_t least = part.relation->is_partial ? 0 : heap.live;
  if (!traits.indexes_every_row || !part.relation->is_valid ||
      (least <= entries && entries <= heap.rows))
    return;
  throw Damage(ProblemCode::index_entry_count,
               fmt::format("it has {} entries for {} rows", entries,
                           entries < least ? heap.live : heap.rows));
}

}  // namespace pgpvac::rewrite
