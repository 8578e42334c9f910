#include "modes/check/indexes.hpp"

#include <fmt/core.h>

namespace pgpvac::check {
namespace {

// The pass over the index's blocks verifies their checksums, so a walk along its links need not.
storage::PageReader open_for_walk(const Part& index) {
  return index.open(false);
}

// Notes which pages a walk reaches.
class ReachedPages final : public storage::PageSource {
 public:
  explicit ReachedPages(const Part& index)
      : file_(open_for_walk(index)), reached_(index.end.value) {}

  void read(BlockNumber block, Page& into) override {
    if (block < file_.end()) reached_[block.value] = true;
    file_.read(block, into);
  }
  std::vector<bool> take() { return std::move(reached_); }

 private:
  storage::PageReader file_;
  std::vector<bool> reached_;
};

}  // namespace

// Without a horizon, nothing in the index counts as expired.
index::Context index_context(const cluster::Cluster& cluster, const Part& index) {
  return {.version = &cluster.version(),
          .end = index.end,
          .next_xid = cluster.transactions.next_xid(),
          .description = &index.relation->description};
}

DanglingEntries::DanglingEntries(const cluster::Cluster& cluster, const Part& index,
                                 const HeapNotes& heap)
    : index_(index), method_(*index.method), context_(index_context(cluster, index)), heap_(heap) {}

const DanglingOnPage& DanglingEntries::on_page(BlockNumber block, PageView page) {
  entries_.clear();
  if (!page.is_new()) method_.verifier->list_entries(context_, block, page, entries_);
  found_ = {};
  for (const index::Entry& entry : entries_) {
    const Tid tid = entry.heap_tid;
    if (tid.offset == 0 || tid.offset > kMaxHeapOffset || tid.block == kNoBlock) [[unlikely]] {
      throw Damage(ProblemCode::index_page,
                   fmt::format("an entry leads to ({},{}), where no row can be", tid.block.value,
                               tid.offset));
    }
    if (heap_.is_target(tid) || !is_linked(block)) continue;
    auto& kind = tid.block.value >= heap_.notes.size()     ? found_.past_end
                 : heap_.has(tid.block, block_note::kZero) ? found_.into_zeros
                                                           : found_.inside;
    kind.push_back(entry);
  }
  return found_;
}

bool DanglingEntries::is_linked(BlockNumber block) {
  if (!method_.traits.leaves_pages_unlinked) return true;
  if (linked_.empty()) {
    ReachedPages pages(index_);
    bool sound = true;
    method_.verifier->verify_structure(context_, pages, [&](const Damage&) { sound = false; });
    linked_ = sound ? pages.take() : std::vector(index_.end.value, true);
  }
  return linked_[block.value];
}

Damage dangling_damage(BlockNumber block, const index::Entry& entry, const HeapNotes& heap) {
  const auto [tid, offset] = entry;
  return {ProblemCode::index_entry_dangling,
          fmt::format(
              "an entry leads to ({},{}), {}", tid.block.value, tid.offset,
              tid.block.value < heap.notes.size() ? "where no row starts" : "past the table's end"),
          offset != 0 ? std::optional(offset) : std::nullopt, block.value};
}

void check_structure(const cluster::Cluster& cluster, const Part& index,
                     const index::DamageSink& report) {
  const index::Context context = index_context(cluster, index);
  storage::PageReader pages = open_for_walk(index);
  try {
    index.method->verifier->verify_identity(context, pages);
    index.method->verifier->verify_structure(context, pages, report);
  } catch (const Damage& damage) {
    report(damage);
  }
}

}  // namespace pgpvac::check
