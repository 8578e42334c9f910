#include "modes/repair/index_repair.hpp"

#include "base/limits.hpp"
#include "commit/fork_store.hpp"
#include "index/sweep_driver.hpp"
#include "modes/check/indexes.hpp"

namespace pgpvac::repair {
namespace {

class IndexRepair {
 public:
  IndexRepair(const Workbench& bench, const check::Part& index)
      : bench_(bench),
        index_(index),
        context_(check::index_context(bench.cluster, index)),
        file_(index.open(false)),  // the survey has verified its checksums
        pages_(file_, bench.batcher, Workbench::target(index), bench.pacer) {}

  // Damage to its pages has been reported by the check.
  void find_dangling(const check::HeapNotes& heap, TidsByBlock& doomed) {
    check::DanglingEntries dangling(bench_.cluster, index_, heap);
    Page page;
    for (BlockNumber block; block < index_.end && !bench_.pacer.poll(); ++block) {
      try {
        file_.read(block, page);
        // Entries into pages of zeros are not among them: those of lost pages are doomed already.
        const check::DanglingOnPage& found = dangling.on_page(block, page.view());
        for (const std::vector<index::Entry>* entries : {&found.inside, &found.past_end}) {
          if (entries->empty()) continue;
          for (const index::Entry& entry : *entries)
            doomed[entry.heap_tid.block].insert(entry.heap_tid.offset);
          found_.emplace_back(check::dangling_damage(block, entries->front(), heap),
                              entries->size());
        }
      } catch (const Damage&) {
        sound_ = false;
      }
    }
  }

  // In as many passes as --memory makes necessary.
  void remove(const TidsByBlock& doomed, std::uint64_t memory_bytes) {
    if (!sound_ || doomed.empty()) return;
    const Mapping memory = Mapping::shared_memory(affordable_memory(memory_bytes));
    tidset::TidSet set(memory.bytes());
    try {
      for (auto next = doomed.begin(); next != doomed.end() && !bench_.pacer.poll();) {
        set.clear();
        tidset::Builder builder(set);
        while (next != doomed.end() && builder.add(next->first, next->second)) ++next;
        builder.flush();
        sweep(tidset::Reader(set));
      }
    } catch (const Damage& damage) {
      sound_ = false;
      check::report(bench_.problems, index_, damage);
    }
  }

  IndexResult conclude(bool removed) const {
    const bool repaired = removed && sound_ && !bench_.pacer.poll();
    for (const auto& [damage, count] : found_)
      check::report(bench_.problems, index_, damage, repaired, count);
    return {entries_removed_, pages_.pages_written()};
  }

 private:
  void sweep(tidset::Reader dead) {
    const index::Vacuumer& method = *index_.method->vacuumer;
    std::vector<index::PageState> states(index_.end.value);
    index::Sweeper sweeper(method, context_, dead, states,
                           [](const Damage& met) { throw Damage(met); });
    BlockRange all{{}, index_.end};
    try {
      sweeper.sweep(file_, all, pages_, bench_.pacer);
    } catch (const Damage&) {
      entries_removed_ += sweeper.totals().removed;
      throw;
    }
    entries_removed_ += sweeper.totals().removed;
    bench_.batcher.flush();
    entries_removed_ += method.sweep_linked_pages(context_, pages_, dead).removed;
    if (!bench_.pacer.poll()) method.remove_dead_pages(context_, pages_, dead, states);
    bench_.batcher.flush();  // the next sweep reads the file itself
  }

  const Workbench& bench_;
  const check::Part& index_;
  index::Context context_;
  storage::PageReader file_;
  commit::ForkStore pages_;
  bool sound_ = index_.complete && !bench_.plan.tally(index_).broken;
  std::vector<std::pair<Damage, std::size_t>> found_;
  std::uint64_t entries_removed_ = 0;
};

}  // namespace

IndexResult repair_index(const Workbench& bench, const check::Part& index,
                         const check::HeapNotes& heap, TidsByBlock doomed,
                         std::uint64_t memory_bytes) {
  IndexRepair repair(bench, index);
  repair.find_dangling(heap, doomed);
  repair.remove(doomed, memory_bytes);
  return repair.conclude(true);
}

void report_dangling(const Workbench& bench, const check::Part& index,
                     const check::HeapNotes& heap) {
  check::HeapNotes inside_only = heap;
  inside_only.end_is_certain = false;
  IndexRepair repair(bench, index);
  TidsByBlock unused;
  repair.find_dangling(inside_only, unused);
  repair.conclude(false);
}

}  // namespace pgpvac::repair
