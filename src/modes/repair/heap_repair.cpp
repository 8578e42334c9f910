// Each damaged page is mended twice: first to learn what changes, then to be written. In between,
// the visibility map stops vouching for those pages, so no crash leaves it ahead of them.
#include "modes/repair/heap_repair.hpp"

#include <fmt/core.h>

#include "format/maps.hpp"

namespace pgpvac::repair {
namespace {

using namespace check::block_note;
using check::Flaw;
using check::Remedy;

workers::Finding loss_of(const check::Part& heap, const Damage& damage, std::uint64_t count,
                         std::string_view given_up) {
  return {.code = damage.code(),
          .database = heap.database->name,
          .relation = heap.relation->qualified_name(),
          .block = damage.block(),
          .offset = damage.offset(),
          .message = fmt::format("{}; giving up {}", damage.what(), given_up),
          .advice = "The undo file keeps the old bytes.",
          .count = count,
          .repaired = true,
          .discarded = true};
}

class HeapRepair {
 public:
  HeapRepair(const Workbench& bench, const check::Table& table, const check::HeapNotes& notes,
             Vetoes vetoes)
      : bench_(bench),
        table_(table),
        notes_(notes),
        vetoes_(vetoes),
        losses_(check::find_lost_pages(bench.cluster, bench.plan, table, notes)),
        toast_(notes.any(kHasExternal) ? check::index_toast(bench.cluster, table) : std::nullopt),
        mender_(bench.cluster, table, toast_ ? &*toast_ : nullptr, vetoes),
        file_(table.heap.open(bench.cluster.checksums())) {}

  std::optional<HeapResult> run(check::BlockNote suspect) {
    if (!vetoes_.discard) suspect |= kLost;
    std::set<BlockNumber> wanting_entries;
    for (BlockNumber block; block < table_.heap.end; ++block) {
      if (!notes_.has(block, suspect)) continue;
      if (bench_.pacer.poll()) return std::nullopt;
      if (learn_edit(block).chains.used_entries) wanting_entries.insert(block);
    }
    entries_ = read_entries(bench_.cluster, table_, wanting_entries);
    for (const BlockNumber block : wanting_entries) learn_edit(block);

    report_lost_pages();
    mend_visibility_map();
    for (BlockNumber block; block < table_.heap.end; ++block) {
      if (notes_.has(block, suspect)) carry_out(block, mend(block));
    }
    return std::move(result_);
  }

 private:
  // A standby's map may have bits that this one has lost. So the map page of each edited block is
  // logged, even if it stays the same or is missing here.
  void mend_visibility_map() {
    std::set<BlockNumber> to_log;
    for (BlockNumber block; table_.heap.logged() && block < table_.heap.end; ++block) {
      if (notes_.has(block, kEdited)) to_log.insert({block.value / visibility_map::kBlocksPerPage});
    }
    const check::MapVisitor mender = map_mender(bench_, table_.visibility, table_.heap);
    check::HeapNotes for_map = notes_;
    // Bits past the end stay for as long as they are the evidence of a loss.
    for_map.end_is_certain &= !(losses_.cut_off && vetoes_.discard);
    check::check_visibility_map(bench_.cluster, table_, for_map,
                                {mender.on_damage, [&](BlockNumber block, const Page& page) {
                                   to_log.erase(block);
                                   mender.on_mended_page(block, page);
                                 }});
    storage::PageReader map = table_.visibility.open(bench_.cluster.checksums());
    for (const BlockNumber block : to_log) {
      if (block < map.end()) map.read(block, page_);
      if (block >= map.end() || page_.view().is_new()) page_.initialise(0);
      mender.on_mended_page(block, page_);
    }
  }

  Mending mend(BlockNumber block) {
    if (notes_.has(block, kLost)) return mender_.give_up(page_);
    static const PageEntries kNone;
    const auto entries = entries_.find(block);
    file_.fetch(block, page_);  // the mender verifies it
    return mender_.mend(block, page_, entries != entries_.end() ? entries->second : kNone);
  }

  Mending learn_edit(BlockNumber block) {
    Mending mending = mend(block);
    if (mending.edited) notes_.record_edit(block, mending.after);
    return mending;
  }

  void report_left(const Damage& damage, std::uint64_t count, std::string_view advice) {
    result_.damage_left = true;
    bench_.problems.add(table_.heap.database->name, table_.heap.relation->qualified_name(), damage,
                        false, count, advice);
  }

  void report_lost_pages() {
    result_.lost_pages_left = losses_.any() && vetoes_.discard;
    for (const std::optional<heap::LostPages>& lost : {losses_.zeroed, losses_.cut_off}) {
      if (!lost) continue;
      if (vetoes_.discard) {
        report_left(lost->damage(), lost->count(), *vetoes_.discard);
      } else {
        result_.losses.push_back(loss_of(table_.heap, lost->damage(), lost->count(), "those rows"));
      }
    }
  }

  void carry_out(BlockNumber block, const Mending& mending) {
    const check::Part& heap = table_.heap;
    if (mending.edited) {
      bench_.write(heap, block, page_, record_of(mending));
      ++result_.pages_written;
    }
    if (!mending.chains.killed.empty()) result_.killed[block] = mending.chains.killed;
    result_.oldest.note(mending.oldest);
    for (const auto& [flaw, given_up] : mending.discarded) {
      result_.losses.push_back(
          loss_of(heap, flaw.damage.in_block(block.value), flaw.count(), given_up));
    }
    for (const Flaw& flaw : mending.mended)
      check::report(bench_.problems, heap, flaw.damage.in_block(block.value), true, flaw.count());
    for (const Flaw& flaw : mending.left)
      report_left(flaw.damage.in_block(block.value), flaw.count(), why_left(flaw, mending.after));
    mending.chains.unindexed.for_each([&](OffsetNumber offset) {
      check::report(bench_.problems, heap,
                    {ProblemCode::index_entry_missing,
                     "the row is kept, but no index entry leads to it", offset, block.value});
    });
  }

  // Whatever a standby's query saw of a mended page may be gone, so all such queries are cancelled.
  // The flag for catalogs also invalidates the standby's logical slots, for good. Only freezing
  // calls for that, and only as far as it reaches.
  WalRecordSpec record_of(const Mending& mending) const {
    const bool decodable = mending.freeze_horizon &&
                           bench_.cluster.control().wal_level() == WalLevel::logical &&
                           catalog::is_catalog(*table_.heap.database, *table_.heap.relation);
    return heap_prune_record(
        bench_.cluster.version(),
        decodable ? *mending.freeze_horizon : table_.cutoffs.oldest_xmin.minus(1), decodable);
  }

  // Empty where the general advice holds.
  std::string_view why_left(const Flaw& flaw, const check::PageFindings& page) const {
    if (flaw.remedy == Remedy::discard) return vetoes_.discard.value_or("");
    if (page.undecided()) return "--repair mends this once the page's other damage is gone.";
    if (vetoes_.rub_out_hints) return *vetoes_.rub_out_hints;
    return "A replication slot or a prepared transaction keeps these rows from being frozen. "
           "Restore the pg_xact segment, or remove that and repair again.";
  }

  const Workbench& bench_;
  const check::Table& table_;
  const check::HeapNotes& notes_;
  Vetoes vetoes_;
  check::Losses losses_;
  std::map<BlockNumber, PageEntries> entries_;
  std::optional<catalog::ToastIndex> toast_;
  PageMender mender_;
  storage::PageReader file_;
  Page page_;
  HeapResult result_;
};

}  // namespace

std::optional<HeapResult> repair_heap(const Workbench& bench, const check::Table& table,
                                      const check::HeapNotes& notes, Vetoes vetoes,
                                      bool toast_changed) {
  return HeapRepair(bench, table, notes, vetoes)
      .run(toast_changed ? kFlawed | kHasExternal : kFlawed);
}

check::MapVisitor map_mender(const Workbench& bench, const check::Part& map,
                             const check::Part& reported_as) {
  return {[&](const Damage& damage) { check::report(bench.problems, reported_as, damage, true); },
          [&](BlockNumber block, const Page& page) {
            bench.write(map, block, page, full_page_images_record());
          }};
}

}  // namespace pgpvac::repair
