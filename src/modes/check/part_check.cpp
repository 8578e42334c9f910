#include "modes/check/part_check.hpp"

#include "modes/check/advice.hpp"
#include "modes/check/advice_rows.hpp"
#include "modes/check/findings.hpp"
#include "modes/check/lost_pages.hpp"
#include "modes/check/unindexed_rows.hpp"
#include "storage/block_scan.hpp"

namespace pgpvac::check {

void PartCheck::begin_table(const Table& table) const {
  if (table.bad_horizon) report_mendable(table.heap, *table.bad_horizon);
  for (const Part& part : table.others)
    plan_.tally(part).entries_into_zeros = plan_.tally(part).entries_past_end = 0;
}

bool PartCheck::needs_live_roots(const Table& table) const {
  return extent_.unindexed_rows && std::ranges::any_of(table.others, [&](const Part& part) {
           return must_index_every_row(cluster_, table, part);
         });
}

bool PartCheck::compares_with_rows(const Task& task) const {
  return !task.heap->live_roots.empty() && must_index_every_row(cluster_, *task.table, *task.part);
}

void PartCheck::report_lasting(const Part& part, const Damage& damage) const {
  plan_.tally(part).broken = true;
  report(lasting_, part, damage);
}

void PartCheck::report_mendable(const Part& part, const Damage& damage, std::uint64_t count) const {
  plan_.tally(part).mendable = true;
  plan_.tally(part).without_loss = true;
  report(mendable_, part, damage, false, count);
}

void PartCheck::report_flaw(const Part& heap, BlockNumber block, const Flaw& flaw,
                            std::string advice) const {
  plan_.tally(heap).mendable = true;
  if (flaw.remedy != Remedy::discard) plan_.tally(heap).without_loss = true;
  if (advice.empty()) advice = flaw.advice();
  if (advice.empty()) advice = heap.advisor->on(heap, flaw.damage);
  mendable_.add(heap.database->name, heap.relation->qualified_name(),
                flaw.damage.in_block(block.value), false, flaw.count(), advice);
}

template <typename Visit>
bool PartCheck::for_each_page(const Part& part, BlockRange& range, const workers::Pacer& pacer,
                              Visit visit) const {
  storage::PageReader file = part.open(cluster_.checksums());
  const BlockNumber first = range.first;
  const bool completed =
      storage::scan_blocks(file, range, pacer, [&](const storage::PageOrDamage& read) {
        visit(read);
        return true;
      });
  plan_.tally(part).pages_read += range.first - first;
  return completed;
}

bool PartCheck::check_heap_blocks(const Task& task, BlockRange& range,
                                  const workers::Pacer& pacer) const {
  const Part& part = *task.part;
  HeapPageCheck pages(cluster_, *task.table);
  PartTally& tally = plan_.tally(part);
  std::uint64_t sound_rows = 0;
  std::uint64_t hashes = 0;
  const bool completed = for_each_page(part, range, pacer, [&](const storage::PageOrDamage& read) {
    const PageFindings& found = pages.check(read);
    task.heap->record(read.block(), found);
    if (!task.heap->live_roots.empty()) hashes += hash_sum(read.block(), found.live_roots);
    const OffsetSet misfits = found.misfits();
    sound_rows += (found.visible - misfits).size();
    if (found.flaws.empty()) return;
    tally.misfit_rows += misfits.size();
    if ((found.notes & block_note::kLogGap) != 0) tally.log_gap = true;
    for (const Flaw& flaw : found.flaws) report_flaw(part, read.block(), flaw);
  });
  tally.sound_rows += sound_rows;
  tally.hash_sum += hashes;
  return completed;
}

bool PartCheck::check_other_blocks(const Task& task, BlockRange& range,
                                   const workers::Pacer& pacer) {
  const Part& part = *task.part;
  DanglingEntries* dangling = nullptr;
  if (part.method != nullptr) {
    if (!dangling_ || &dangling_->index() != &part) dangling_.emplace(cluster_, part, *task.heap);
    dangling = &*dangling_;
  }
  // The server waits for the WAL of a permanent relation's pages only.
  const bool has_logged_pages = part.logged() && !cluster_.unreplayed_from;
  const bool compares = compares_with_rows(task);
  std::uint64_t hashes = 0;
  const bool completed = for_each_page(part, range, pacer, [&](const storage::PageOrDamage& read) {
    try {
      const PageView page = read.page();
      if (has_logged_pages) verify_lsn(page, cluster_.control().checkpoint_lsn());
      if (dangling == nullptr) return;
      const DanglingOnPage& found = dangling->on_page(read.block(), page);
      if (compares) hashes += hash_sum(*task.heap, page, dangling->entries());
      if (cluster_.is_recent(page)) {
        plan_.tally(part).recent = true;
      } else if (task.table->held_by == nullptr) {
        count_dangling(task, read.block(), found);
      }
    } catch (const Damage& damage) {
      report_lasting(part, damage.in_block(read.block().value));
    }
  });
  plan_.tally(part).hash_sum += hashes;
  return completed;
}

// An entry that leads to no page at all may be the index's fault, or the sign of a lost page. That
// is decided once all of the table's indexes have been read.
void PartCheck::count_dangling(const Task& task, BlockNumber block,
                               const DanglingOnPage& found) const {
  const Part& index = *task.part;
  if (!found.inside.empty()) {
    report_mendable(index, dangling_damage(block, found.inside.front(), *task.heap),
                    found.inside.size());
  }
  if (found.into_zeros.empty() && found.past_end.empty()) return;
  plan_.tally(index).entries_into_zeros += found.into_zeros.size();
  plan_.tally(index).entries_past_end += found.past_end.size();
  for (const index::Entry& entry : found.into_zeros)
    std::atomic_ref(task.heap->notes[entry.heap_tid.block.value]) |= block_note::kLost;
}

void PartCheck::check_whole(const Task& task, const workers::Pacer& pacer) const {
  const Part& part = *task.part;
  const PartTally& tally = plan_.tally(part);
  const MapVisitor on_map{[&](const Damage& damage) { report_mendable(part, damage); }};
  if (&part == &task.table->heap) {
    check_losses_and_map(task, on_map);
    if (task.heap->any(block_note::kHasExternal)) check_toast(task, pacer);
  } else if (part.fork == Fork::free_space_map) {
    check_free_space_map(cluster_, part, on_map);
  } else if (part.method != nullptr && part.complete && !tally.broken && !tally.recent) {
    check_structure(cluster_, part, [&](const Damage& damage) { report_lasting(part, damage); });
    if (!tally.broken && compares_with_rows(task)) check_every_row_indexed(task, pacer);
  }
}

// The problem is the table's, as its block and offset are those of a row.
void PartCheck::check_every_row_indexed(const Task& task, const workers::Pacer& pacer) const {
  const Part& index = *task.part;
  const Part& heap = task.table->heap;
  if (plan_.tally(index).hash_sum == plan_.tally(heap).hash_sum) return;
  try {
    if (const auto rows = find_unindexed_rows(cluster_, index, *task.heap, pacer)) {
      lasting_.add(heap.database->name, heap.relation->qualified_name(), rows->damage, false,
                   rows->count, index.advisor->on(index, rows->damage));
    }
  } catch (const Damage& damage) {
    report_lasting(index, damage);
  }
}

void PartCheck::check_losses_and_map(const Task& task, const MapVisitor& on_map) const {
  const Table& table = *task.table;
  PartTally& tally = plan_.tally(table.heap);
  const Losses losses = find_lost_pages(cluster_, plan_, table, *task.heap);
  for (const std::optional<heap::LostPages>& lost : {losses.zeroed, losses.cut_off}) {
    if (!lost) continue;
    tally.mendable = true;
    report(mendable_, table.heap, lost->damage(), false, lost->count());
  }
  for (const Part& index : table.others) {
    const std::uint64_t past_end = plan_.tally(index).entries_past_end;
    if (losses.cut_off || past_end == 0) continue;
    report_mendable(index,
                    {ProblemCode::index_entry_dangling, "an entry leads past the table's end"},
                    past_end);
  }
  HeapNotes heap = *task.heap;
  heap.end_is_certain &= !losses.cut_off;
  check_visibility_map(cluster_, table, heap, on_map);
  tally.lacks_map = !table.visibility.exists && heap.any(block_note::kFlaggedVisible);
}

void PartCheck::check_toast(const Task& task, const workers::Pacer& pacer) const {
  const std::optional<catalog::ToastIndex> toast = index_toast(cluster_, *task.table);
  if (!toast) return;
  HeapPageCheck pages(cluster_, *task.table, &*toast);
  storage::PageReader file = task.part->open(cluster_.checksums());
  std::optional<LostValues> lost;
  Page page;
  for (BlockNumber block; block < file.end() && !pacer.poll(); ++block) {
    BlockNote& note = task.heap->notes[block.value];
    if ((note & block_note::kHasExternal) == 0) continue;
    for (const Flaw& flaw : pages.check(file.fetch(block, page)).flaws) {
      if (flaw.damage.code() != ProblemCode::toast_value) continue;
      note |= block_note::kFlawed | block_note::kUndecided;
      plan_.tally(*task.part).rows_without_chunks += flaw.count();
      if (!lost) lost.emplace(cluster_, *task.table, *toast);
      flaw.pointers.for_each([&](OffsetNumber offset) {
        const LostValues::Row row = lost->describe({block, offset}, HeapTuple(page.view(), offset));
        Flaw named{{flaw.damage.code(), row.place + flaw.damage.what(), offset}, flaw.remedy};
        named.pointers.insert(offset);
        report_flaw(
            *task.part, block, named,
            row.update.empty() ? "" : task.part->advisor->on_lost_value(*task.part, row.update));
      });
    }
  }
}

}  // namespace pgpvac::check
