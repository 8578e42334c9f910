// Each damaged page is mended twice: first to learn what changes, then to be written. In between,
// the visibility map stops vouching for those pages, so no crash leaves it ahead of them.
#include "repair/heap_repair.hpp"

#include <fmt/core.h>

#include "datadir/relation_fork.hpp"

namespace pgpvac::repair {
namespace {

using namespace check::block_note;
using check::Flaw;
using check::Remedy;

// "item 3", "items 1-5, 9"
std::string list_items(const OffsetSet& offsets) {
  std::string list;
  offsets.for_each([&](OffsetNumber offset) {
    if (!offsets.contains(offset - 1)) {
      list += fmt::format("{}{}", list.empty() ? "" : ", ", offset);
    } else if (!offsets.contains(offset + 1)) {
      list += fmt::format("-{}", offset);
    }
  });
  return (offsets.size() == 1 ? "item " : "items ") + list;
}

Problem loss_of(const check::Part& heap, BlockNumber block, const Flaw& flaw) {
  return {
      .code = std::string(problem_kind(flaw.damage.code()).name),
      .database = heap.database->name,
      .relation = heap.relation->qualified_name(),
      .block = block.value,
      .offset = flaw.damage.offset(),
      .message = fmt::format("{}; giving up {}", flaw.damage.what(),
                             flaw.pointers.empty() ? "the whole page" : list_items(flaw.pointers)),
      .advice = "The undo file keeps the old bytes.",
      .count = flaw.count(),
      .repaired = true,
      .discarded = true};
}

class HeapRepair {
 public:
  HeapRepair(const Workbench& bench, const check::Table& table, const check::HeapNotes& notes,
             Permissions permissions)
      : bench_(bench),
        table_(table),
        notes_(notes),
        permissions_(permissions),
        toast_(notes.any(kHasExternal) ? check::index_toast(bench.subject(), table) : std::nullopt),
        mender_(bench.subject(), table, toast_ ? &*toast_ : nullptr, permissions),
        reader_(table.heap.path, table.heap.end) {}

  std::optional<HeapResult> run(std::uint8_t suspect) {
    for (BlockNumber block; block < table_.heap.end; ++block) {
      if (!has_note(block, suspect)) continue;
      if (bench_.stopping()) return std::nullopt;
      const Mending mending = mend(block);
      if (mending.edited) notes_.record_edit(block, mending.after);
    }
    check::check_visibility_map(bench_.subject(), table_, notes_,
                                map_mender(bench_, table_.visibility, table_.heap));
    for (BlockNumber block; block < table_.heap.end; ++block) {
      if (has_note(block, suspect)) carry_out(block, mend(block));
    }
    return std::move(result_);
  }

 private:
  bool has_note(BlockNumber block, std::uint8_t note) const {
    return (notes_.notes[block.value] & note) != 0;
  }

  Mending mend(BlockNumber block) {
    reader_.read(block, page_);
    return mender_.mend(block, page_);
  }

  void carry_out(BlockNumber block, const Mending& mending) {
    const check::Part& heap = table_.heap;
    if (mending.edited) {
      // Whatever a standby's query saw of the page may be gone.
      const Xid horizon = table_.cutoffs.oldest_xmin.minus(1);
      bench_.write(heap, block, page_,
                   heap_page_form(bench_.subject().directory.version(), horizon, is_decodable()));
      ++result_.pages_written;
    }
    if (!mending.killed.empty()) result_.killed[block] = mending.killed;
    result_.oldest.note(mending.oldest);
    result_.damage_left |= !mending.left.empty();
    for (const Flaw& flaw : mending.discarded) result_.losses.push_back(loss_of(heap, block, flaw));
    for (const Flaw& flaw : mending.mended)
      check::report(bench_.problems, heap, flaw.damage.in_block(block.value), true, flaw.count());
    for (const Flaw& flaw : mending.left) {
      bench_.problems.add(heap.database->name, heap.relation->qualified_name(),
                          flaw.damage.in_block(block.value), false, flaw.count(),
                          why_left(flaw, mending.after));
    }
  }

  bool is_decodable() const {
    return bench_.subject().directory.control().wal_level() == WalLevel::logical &&
           catalog::is_catalog(*table_.heap.database, *table_.heap.relation);
  }

  // Empty where the general advice holds.
  std::string_view why_left(const Flaw& flaw, const check::PageFindings& page) const {
    if (flaw.remedy == Remedy::discard) {
      if (!bench_.run.options.discard_damaged) return "";
      return "A system catalog's row may stand for a whole table, so it is given up only if the "
             "catalog is named with --table or --rel. Restoring from a backup is safer.";
    }
    if (page.undecided()) return "--repair mends this once the page's other damage is gone.";
    if (!permissions_.freeze) {
      return "These hints are the only sign that the commit log was wiped, so they stay while any "
             "row's status is unknown. Restore the pg_xact segment, or add --discard-damaged.";
    }
    return "A replication slot or a prepared transaction keeps these rows from being frozen. "
           "Restore the pg_xact segment, or remove that and repair again.";
  }

  const Workbench& bench_;
  const check::Table& table_;
  const check::HeapNotes& notes_;
  Permissions permissions_;
  std::optional<catalog::ToastIndex> toast_;
  PageMender mender_;
  datadir::ForkReader reader_;
  Page page_;
  HeapResult result_;
};

}  // namespace

std::optional<HeapResult> repair_heap(const Workbench& bench, const check::Table& table,
                                      const check::HeapNotes& notes, Permissions permissions,
                                      bool toast_changed) {
  return HeapRepair(bench, table, notes, permissions)
      .run(toast_changed ? kFlawed | kHasExternal : kFlawed);
}

check::MapVisitor map_mender(const Workbench& bench, const check::Part& map,
                             const check::Part& reported_as) {
  return {[&](const Damage& damage) { check::report(bench.problems, reported_as, damage, true); },
          [&](BlockNumber block, const Page& page) {
            bench.write(map, block, page, plain_images_form());
          }};
}

}  // namespace pgpvac::repair
