#include "modes/repair/index_repair.hpp"

#include "base/limits.hpp"
#include "modes/check/indexes.hpp"

namespace pgpvac::repair {
namespace {

class IndexRepair final : index::PageStore {
 public:
  IndexRepair(const Workbench& bench, const check::Part& index)
      : bench_(bench),
        index_(index),
        context_(check::index_context(bench.subject(), index)),
        reader_(index) {}

  // Damage to its pages has been reported by the check.
  void find_dangling(const check::HeapNotes& heap, TidsByBlock& doomed) {
    check::DanglingEntries dangling(bench_.subject(), index_, heap);
    Page page;
    for (BlockNumber block; block < index_.end && !bench_.stopping(); ++block) {
      try {
        reader_.read(block, page);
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
  void remove(const TidsByBlock& doomed) {
    if (!sound_ || doomed.empty()) return;
    const Mapping memory =
        Mapping::shared_memory(affordable_memory(bench_.run.options.memory_bytes));
    tidset::TidSet set(memory.bytes());
    try {
      for (auto next = doomed.begin(); next != doomed.end() && !bench_.stopping();) {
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
    const bool repaired = removed && sound_ && !bench_.stopping();
    for (const auto& [damage, count] : found_)
      check::report(bench_.problems, index_, damage, repaired, count);
    return result_;
  }

 private:
  void sweep(tidset::Reader dead) {
    const index::AccessMethod& method = *index_.method();
    Page page;
    for (BlockNumber block; block < index_.end && !bench_.stopping(); ++block) {
      reader_.read(block, page);
      const index::Sweep swept =
          method.sweep(context_, block, page.view(), dead, bench_.writer.draft());
      if (!swept.form) continue;
      bench_.writer.commit_draft(Workbench::target(index_), block, *swept.form);
      result_.entries_removed += swept.removed;
      ++result_.pages_written;
    }
    bench_.writer.flush();
    result_.entries_removed += method.sweep_linked_pages(context_, *this, dead).removed;
    bench_.writer.flush();
  }

  void read(BlockNumber block, Page& into) override {
    const auto found = linked_edits_.find(block);
    if (found == linked_edits_.end()) return reader_.read(block, into);
    into = found->second;
  }

  void commit(const WalRecordSpec& form, std::span<const index::PageEdit> edits) override {
    std::vector<commit::Batcher::Edit> group;
    for (const index::PageEdit& edit : edits) {
      group.push_back({edit.block, edit.page, edit.id});
      linked_edits_.insert_or_assign(edit.block, *edit.page);
    }
    bench_.writer.commit(Workbench::target(index_), form, group);
    result_.pages_written += edits.size();
  }

  bool interrupted() const override { return bench_.stopping(); }

  const Workbench& bench_;
  const check::Part& index_;
  index::Context context_;
  check::IndexReader reader_;
  // The check has verified the checksums of a sound one.
  bool sound_ = index_.complete && !bench_.run.plan.tally(index_).broken;
  std::vector<std::pair<Damage, std::size_t>> found_;
  std::map<BlockNumber, Page> linked_edits_;  // which a dry run never finds in the file
  IndexResult result_;
};

}  // namespace

IndexResult repair_index(const Workbench& bench, const check::Part& index,
                         const check::HeapNotes& heap, TidsByBlock doomed) {
  IndexRepair repair(bench, index);
  repair.find_dangling(heap, doomed);
  repair.remove(doomed);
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
