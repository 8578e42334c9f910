#include "modes/rewrite/heap_map.hpp"

#include <algorithm>
#include <utility>

#include "format/maps.hpp"
#include "heap/lost_pages.hpp"
#include "modes/rewrite/toast_check.hpp"
#include "storage/table_maps.hpp"

namespace pgpvac::rewrite {
namespace {

constexpr std::uint32_t kBlocksPerMapTask = 64;

class HeapMapper final : public workers::StagedWork {
 public:
  HeapMapper(const cluster::Cluster& cluster, const PartWork& work, OldFork& old,
             HeapWriter* writer)
      : cluster_(cluster),
        work_(work),
        part_(*work.part),
        old_(old),
        writer_(writer),
        finder_(cluster, work) {}

  // A heap without pages still has one task, which looks at its visibility map.
  bool claim() override {
    Placement& placement = work_.state->placement;
    if (placement.is_claimed) return false;
    const BlockNumber first = placement.next_to_map;
    blocks_ = {first, first + std::min(kBlocksPerMapTask, part_.end - first)};
    placement.next_to_map = blocks_.end;
    placement.is_claimed = blocks_.end == part_.end;
    return true;
  }

  void gather() override {
    runs_.clear();
    pages_.clear();
    found_ = {};
    if (is_last() && old_maps().end_of_marked_blocks() > part_.end)
      throw heap::LostPages{part_.end}.damage();
    old_.scan(
        blocks_, [](BlockNumber) { return true; },
        [&](BlockNumber block, PageView page) { gather_page(block, page); });
  }

  void place() override {
    Outcome& outcome = work_.state->outcome;
    outcome.live += found_.live;
    outcome.removed += found_.removed;
    outcome.rows += found_.rows;
    outcome.frozen += found_.frozen;
    outcome.not_removable += found_.not_removable;
    outcome.dropped_values += found_.dropped_values;
    outcome.unfrozen.note(found_.unfrozen);
    outcome.conflict_horizon = newer(outcome.conflict_horizon, found_.conflict_horizon);
    work_.state->toast_digest += std::exchange(toast_digest_, 0);
    completed_.first = work_.state->placement.open.block;
    if (part_.is_replaced) place_rows(outcome);
    completed_.end = is_last() ? BlockNumber{outcome.pages} : work_.state->placement.open.block;
  }

  void emit() override {
    if (writer_ != nullptr && (is_last() || !completed_.empty()))
      writer_->write(completed_, blocks_.end, is_last());
  }

 private:
  struct GatheredPage {
    std::size_t end_of_runs;
    bool has_unfrozen;
  };

  bool is_last() const { return blocks_.end == part_.end; }

  storage::TableMaps& old_maps() {
    if (!old_maps_) old_maps_.emplace(part_.path, cluster_.checksums());
    return *old_maps_;
  }

  // A page of zeros that an index leads to shows when that index is rewritten.
  void gather_page(BlockNumber block, PageView page) {
    if (page.is_new()) {
      if (old_maps().is_marked(block)) throw heap::LostPages{block, 1}.damage();
      pages_.push_back({runs_.size(), false});
      return;
    }
    const heap::StayingRows rows = finder_.rows_of(page);
    const heap::PagePlan& plan = finder_.plan();
    if (!part_.is_toast()) take_toast_pointers(rows);
    const OffsetSet unwanted = part_.is_toast() ? take_chunks(page) : OffsetSet{};
    const OffsetSet roots = rows.roots() - unwanted;
    work_.map.set_rows(block, roots, plan.dead_pointers | unwanted, page.last_offset());
    work_.map.old_pages()[block.value].is_plain = rows.is_plain();
    if (part_.is_replaced) rows.measure(roots, runs_);
    pages_.push_back({runs_.size(), !rows.all_frozen()});

    found_.live += plan.live;
    unwanted.for_each(
        [&](OffsetNumber offset) { found_.live -= plan.group(offset).verdict.visible() ? 1 : 0; });
    found_.removed += plan.removed.size() + unwanted.size();
    found_.rows += roots.size();
    found_.frozen += plan.newly_frozen;
    found_.not_removable += plan.not_removable;
    found_.unfrozen.note(plan.unfrozen_when_written);
    found_.conflict_horizon = newer(found_.conflict_horizon, plan.removal_horizon);
    if (part_.is_replaced)
      found_.conflict_horizon = newer(found_.conflict_horizon, plan.visibility_horizon);
  }

  void take_toast_pointers(const heap::StayingRows& rows) {
    rows.for_each_toast_pointer([&](const heap::ToastUse& use) {
      if (use.is_dropped && part_.is_replaced) ++found_.dropped_values;
      if (use.is_visible)
        toast_digest_ += digest_of(use.pointer, cluster_.control().toast_chunk_bytes());
    });
  }

  // Returns the chunks of dropped values. A chunk is never updated, so it is never part of a chain.
  OffsetSet take_chunks(PageView page) {
    OffsetSet unwanted;
    const heap::PagePlan& plan = finder_.plan();
    plan.survivors.for_each([&](OffsetNumber offset) {
      const catalog::Chunk chunk = catalog::read_chunk(HeapTuple(page, offset));
      if (plan.group(offset).verdict.visible())
        toast_digest_ += digest_of(part_.relation->oid, chunk);
      if (std::ranges::binary_search(work_.dropped_values, chunk.value)) unwanted.insert(offset);
    });
    return unwanted;
  }

  // As in the server's raw_heap_insert(), a page is closed when the next row would pass the
  // fillfactor. The open page's entry in the map is kept up to date, as it may be the last.
  void place_rows(Outcome& outcome) const {
    Placement& shared = work_.state->placement;
    Placement::OpenPage open = shared.open;
    const auto most = static_cast<std::uint32_t>(heap::room_under(part_.fillfactor));
    std::size_t run = 0;
    for (std::uint32_t i = 0; i < blocks_.size(); ++i) {
      const std::uint32_t old_block = blocks_.first.value + i;
      tidset::TidMap::OldPage& entry = work_.map.old_pages()[old_block];
      entry.first_block = open.block;
      entry.first_offset = open.roots + 1;
      for (const GatheredPage page = pages_[i]; run < page.end_of_runs; ++run) {
        const std::uint32_t room = runs_[run].room;
        for (std::uint32_t left = runs_[run].count; left > 0;) {
          if (open.used + room > most && open.roots > 0) {
            describe(open);
            shared.closed_frozen_pages += open.has_unfrozen ? 0 : 1;
            open = {.block = open.block + 1};
          }
          const std::uint32_t taken =
              open.used + left * room <= most ? left : std::max((most - open.used) / room, 1U);
          open.used += taken * room;
          open.roots += static_cast<std::uint16_t>(taken);
          open.has_unfrozen |= page.has_unfrozen;
          left -= taken;
        }
      }
      if (open.block.value > old_block)
        outcome.peak_pages = std::max(outcome.peak_pages, open.block.value - old_block);
    }
    shared.open = open;
    if (open.roots == 0) return;
    describe(open);
    const BlockNumber end = open.block + 1;
    outcome.pages = end.value;
    outcome.map_pages = free_space_map::page_count(end) + visibility_map::page_count(end);
    outcome.all_frozen = shared.closed_frozen_pages + (open.has_unfrozen ? 0 : 1);
  }

  void describe(Placement::OpenPage open) const {
    if (open.block.value + std::size_t{1} >= work_.map.new_pages().size())
      throw Damage(ProblemCode::rewrite_skipped, "the table would grow past 32 TB");
    const std::size_t used = std::min(open.used + sizeof(LinePointer), heap::kTupleRoom);
    work_.map.new_pages()[open.block.value] = {
        open.roots, free_space_map::category(heap::kTupleRoom - used),
        open.has_unfrozen ? std::uint8_t{0} : visibility_map::kBothBits};
  }

  const cluster::Cluster& cluster_;
  const PartWork& work_;
  const Part& part_;
  OldFork& old_;
  HeapWriter* writer_;
  RowFinder finder_;
  std::optional<storage::TableMaps> old_maps_;

  // The task at hand.
  BlockRange blocks_;
  BlockRange completed_;  // new blocks
  std::vector<heap::RowRun> runs_;
  std::vector<GatheredPage> pages_;
  std::uint64_t toast_digest_ = 0;
  Outcome found_;
};

}  // namespace

std::unique_ptr<workers::StagedWork> make_heap_mapper(const cluster::Cluster& cluster,
                                                      const PartWork& work, OldFork& old,
                                                      HeapWriter* writer) {
  return std::make_unique<HeapMapper>(cluster, work, old, writer);
}

void list_dropped_values(const cluster::Cluster& cluster, const PartWork& work, OldFork& old) {
  RowFinder finder(cluster, work);
  std::vector<Oid> values;
  const auto has_rows = [&](BlockNumber block) { return work.map.has_rows(block); };
  for_each_claim(work.state->next_to_list, work.part->end, [&](BlockRange blocks) {
    values.clear();
    old.scan(blocks, has_rows, [&](BlockNumber, PageView page) {
      finder.rows_of(page).for_each_toast_pointer([&](const heap::ToastUse& use) {
        if (use.is_dropped) values.push_back(use.pointer.value);
      });
    });
    const std::uint64_t first = work.state->values_listed.fetch_add(values.size());
    if (first + values.size() > work.dropped_values.size()) throw heap::changed_page_damage();
    std::ranges::copy(values, work.dropped_values.begin() + static_cast<std::ptrdiff_t>(first));
  });
}

}  // namespace pgpvac::rewrite
