// Rewriting an index in memory, for the tests of all access methods.
#pragma once

#include <map>
#include <set>

#include "support/samples/memory_store.hpp"

namespace pgpvac::index {

// A TID map in which the `staying` rows are packed `rows_per_page` to a page, from `first_block`
// on. Every other line pointer of the blocks up to the last of theirs counts as a dead row's.
class MovedRows {
 public:
  MovedRows(const std::set<Tid>& staying, OffsetNumber rows_per_page, std::uint32_t first_block = 0)
      : old_end_(staying.empty() ? BlockNumber{} : staying.rbegin()->block + 1),
        memory_(1 + tidset::TidMap::bytes_for(
                        old_end_, first_block + 1 + static_cast<std::uint32_t>(staying.size())) /
                        kPageSize),
        map_(std::as_writable_bytes(std::span(memory_)), {}, old_end_, tidset::TidMap::Rows::move) {
    std::map<BlockNumber, OffsetSet> roots;
    for (const Tid tid : staying) roots[tid.block].insert(tid.offset);
    BlockNumber filling{first_block};
    const auto filled = [&]() -> std::uint16_t& { return map_.new_pages()[filling.value].roots; };
    for (BlockNumber block; block < old_end_; ++block) {
      const OffsetSet own = roots.contains(block) ? roots[block] : OffsetSet{};
      map_.set_rows(block, own, {}, kMaxHeapOffset);
      map_.old_pages()[block.value].first_block = filling;
      map_.old_pages()[block.value].first_offset = filled() + 1;
      own.for_each([&](OffsetNumber) {
        if (filled() == rows_per_page) ++filling;
        ++filled();
      });
    }
  }

  const tidset::TidMap& map() const { return map_; }

 private:
  BlockNumber old_end_;
  std::vector<Page> memory_;
  tidset::TidMap map_;
};

// A released page cannot be read again, as under --low-space.
class ReleasingPages final : public storage::OldPages {
 public:
  explicit ReleasingPages(MemoryStore& store) : store_(store) {}

  void read(BlockNumber block, Page& into) override {
    if (given_back_.contains(block)) {
      throw Damage(ProblemCode::index_structure, "the page was released", {}, block.value);
    }
    store_.read(block, into);
  }
  std::span<const Page> read_many(std::span<const BlockNumber> blocks) override {
    many_.resize(blocks.size());
    for (std::size_t i = 0; i < blocks.size(); ++i) read(blocks[i], many_[i]);
    return many_;
  }
  void release(BlockRange blocks) override {
    ensure(blocks.end.value <= store_.pages.size(), "released blocks exist");
    for (BlockNumber block = blocks.first; block < blocks.end; ++block) released_.insert(block);
  }
  void give_back() { given_back_ = released_; }
  bool is_released(BlockNumber block) const { return released_.contains(block); }

 private:
  MemoryStore& store_;
  std::vector<Page> many_;
  std::set<BlockNumber> released_;
  std::set<BlockNumber> given_back_;
};

class CollectedPages final : public storage::NewPages {
 public:
  Page& draft() override {
    draft_.bytes.fill(std::byte{0xAA});  // no result may depend on what the buffer held
    return draft_;
  }
  void commit_draft(BlockNumber block) override {
    ensure(pages_.emplace(block, draft_).second, "each new block is written once");
  }
  std::vector<Page> take() const {
    std::vector<Page> pages;
    for (const auto& [block, page] : pages_) {
      ensure(block.value == pages.size(), "no new block is missing");
      pages.push_back(page);
    }
    return pages;
  }

 private:
  Page draft_;
  std::map<BlockNumber, Page> pages_;
};

struct Rewritten {
  MemoryStore store;
  std::uint64_t kept = 0;
  std::uint64_t removed = 0;
  std::uint64_t link_sum = 0;  // of the old index
  std::size_t tasks = 0;
};

// Takes `workers` tasks at a time through each stage together. Each such round has new objects, as
// a run has that takes the work up after an interruption.
inline Rewritten rewrite_index(const AccessMethod& method, const Context& context, MemoryStore& old,
                               const Definition& definition, const tidset::TidMap& map,
                               std::size_t workers = 1) {
  method.verifier->verify_identity(context, old);
  ReleasingPages old_pages(old);
  CollectedPages new_pages;
  TidTranslator tids(map, Dangling::is_dropped);
  std::vector<Page> state(1 + method.rewriter->state_bytes() / kPageSize);
  Rewritten result;
  const Load load{context,        definition, old_pages,
                  new_pages,      tids,       std::as_writable_bytes(std::span(state)),
                  result.link_sum};
  for (bool exhausted = false; !exhausted; old_pages.give_back()) {
    std::vector<std::unique_ptr<workers::StagedWork>> round;
    while (!exhausted && round.size() < workers) {
      auto work = method.rewriter->start(load);
      exhausted = !work->claim();
      if (!exhausted) round.push_back(std::move(work));
    }
    for (std::size_t i = round.size(); i-- > 0;) round[i]->gather();
    for (const auto& work : round) work->place();
    for (std::size_t i = round.size(); i-- > 0;) round[i]->emit();
    result.tasks += round.size();
  }
  for (BlockNumber block; block < context.end; ++block) {
    if (!old_pages.is_released(block))
      result.link_sum += method.rewriter->link_sum(block, old.pages[block.value].view());
  }
  result.store.pages = new_pages.take();
  result.kept = tids.kept();
  result.removed = tids.removed();
  return result;
}

}  // namespace pgpvac::index
