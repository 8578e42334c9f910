#include "modes/check/indexes.hpp"

#include <fmt/core.h>

namespace pgpvac::check {

// Without a horizon, nothing in the index counts as expired.
index::Context index_context(const Subject& subject, const Part& index) {
  return {&subject.directory.version(), index.end, subject.transactions.next_xid()};
}

void IndexReader::read(BlockNumber block, Page& into) {
  if (block >= reader_.end()) {
    throw Damage(ProblemCode::index_structure,
                 fmt::format("a link leads to block {}, past the index's end", block.value));
  }
  reader_.read(block, into);
  blocks_read_[block.value] = true;
  verify_page(into.view(), block, false);
}

DanglingEntries::DanglingEntries(const Subject& subject, const Part& index, const HeapNotes& heap)
    : index_(index),
      method_(*index.method()),
      context_(index_context(subject, index)),
      heap_(heap) {}

const DanglingOnPage& DanglingEntries::on_page(BlockNumber block, PageView page) {
  entries_.clear();
  if (!page.is_new()) method_.list_entries(context_, block, page, entries_);
  std::erase_if(entries_, [&](const index::Entry& entry) {
    const Tid tid = entry.heap_tid;
    if (tid.offset == 0 || tid.offset > kMaxHeapOffset || tid.block == kNoBlock) [[unlikely]] {
      throw Damage(ProblemCode::index_page,
                   fmt::format("an entry leads to ({},{}), where no row can be", tid.block.value,
                               tid.offset));
    }
    return heap_.is_target(tid);
  });
  if (!entries_.empty() && !is_linked(block)) entries_.clear();
  found_ = {};
  for (const index::Entry& entry : entries_) {
    const BlockNumber target = entry.heap_tid.block;
    auto& kind = target.value >= heap_.notes.size()     ? found_.past_end
                 : heap_.has(target, block_note::kZero) ? found_.into_zeros
                                                        : found_.inside;
    kind.push_back(entry);
  }
  return found_;
}

bool DanglingEntries::is_linked(BlockNumber block) {
  if (!method_.leaves_pages_unlinked()) return true;
  if (linked_.empty()) {
    IndexReader pages(index_);
    bool sound = true;
    method_.verify_structure(context_, pages, [&](const Damage&) { sound = false; });
    linked_ = sound ? pages.take_blocks_read() : std::vector(index_.end.value, true);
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

void check_structure(const Subject& subject, const Part& index, const index::DamageSink& report) {
  const index::Context context = index_context(subject, index);
  IndexReader pages(index);
  try {
    index.method()->verify_identity(context, pages);
    index.method()->verify_structure(context, pages, report);
  } catch (const Damage& damage) {
    report(damage);
  }
}

}  // namespace pgpvac::check
