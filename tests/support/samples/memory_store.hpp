// An index in memory, and a set of dead TIDs, for the tests of all access methods.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"
#include "support/samples/ensure.hpp"
#include "support/samples/items.hpp"

namespace pgpvac::index {

inline Item tuple_of(Tid tid) {
  return pack(on_disk(tid), std::uint16_t{16}, std::uint64_t{0x6b6579});
}

template <typename Special>
Page page_of(const Special& special, const std::vector<Item>& items = {}) {
  Page empty;
  empty.initialise(sizeof special);
  store_special(empty, special);
  return filled(empty, items);
}

class MemoryStore final : public PageStore {
 public:
  std::vector<Page> pages;
  std::vector<WalRecordSpec> records;
  std::size_t images = 0;
  std::size_t interrupt_after = SIZE_MAX;  // records
  // A standby's readers see the pages after each image, unless replay holds their locks.
  // A crash leaves them as they are after a record.
  std::function<void()> after_image = [] {};
  std::function<void()> after_record = [] {};

  Context context(int major = 18) const {
    return {find_version(major), {static_cast<std::uint32_t>(pages.size())}, {1000}, {1000}};
  }

  void read(BlockNumber block, Page& into) override {
    if (block.value >= pages.size()) {
      throw Damage(ProblemCode::index_structure, "a link leads past the end", {}, block.value);
    }
    verify_page(pages[block.value].view(), block, false);
    into = pages[block.value];
  }

  void commit(const WalRecordSpec& record, std::span<const PageEdit> edits) override {
    ensure(edits.size() <= kMaxImagesPerRecord, "the images fit a record");
    for (std::size_t i = 0; i < edits.size(); ++i) {
      for (const PageEdit& earlier : edits.first(i)) {
        ensure(earlier.id < edits[i].id && earlier.block != edits[i].block,
               "ids rise, and blocks differ");
      }
      verify_page(edits[i].page->view(), edits[i].block, false);
      pages.at(edits[i].block.value) = *edits[i].page;
      if (record.type() != locked_images_record().type()) after_image();
    }
    if (record.type() == locked_images_record().type()) {
      ensure(edits.back().id == edits.size() - 1 && edits.size() <= kMaxLockedImages,
             "replay can lock all the pages");
      after_image();
    }
    images += edits.size();
    records.push_back(record);
    after_record();
  }

  bool interrupted() const override { return records.size() >= interrupt_after; }
};

class DeadTids {
 public:
  explicit DeadTids(const std::vector<Tid>& tids) {
    std::map<BlockNumber, OffsetSet> blocks;
    for (const Tid tid : tids) blocks[tid.block].insert(tid.offset);
    set_.clear();
    tidset::Builder builder(set_);
    for (const auto& [block, offsets] : blocks)
      ensure(builder.add(block, offsets), "the dead TIDs fit");
    builder.flush();
  }

  tidset::Reader reader() const { return tidset::Reader(set_); }

 private:
  std::vector<Page> memory_ = std::vector<Page>(32);
  tidset::TidSet set_{std::as_writable_bytes(std::span(memory_))};
};

struct Swept {
  std::uint64_t link_sum = 0;
  std::vector<PageState> states;
  Totals totals;
};

// Sweeps every page in place, as a vacuum does before restructure().
inline Swept sweep_all(const AccessMethod& method, const Context& context, MemoryStore& store,
                       const std::vector<Tid>& dead_tids) {
  const DeadTids dead(dead_tids);
  tidset::Reader reader = dead.reader();
  Swept swept;
  for (BlockNumber block; block < context.end; ++block) {
    Page& page = store.pages[block.value];
    Page edited;
    edited.bytes.fill(std::byte{0xAA});  // no result may depend on what the buffer held
    const Sweep sweep = method.vacuumer->sweep(context, block, page.view(), reader, edited);
    if (sweep.record) page = edited;
    swept.link_sum += sweep.link_sum;
    swept.states.push_back(sweep.state);
    swept.totals.removed += sweep.removed;
    swept.totals.remaining += sweep.remaining;
  }
  return swept;
}

// Both steps of a vacuum. Returns how many pages were unlinked.
inline std::uint32_t sweep_and_restructure(const AccessMethod& method, const Context& context,
                                           MemoryStore& store, const std::vector<Tid>& dead_tids) {
  Swept swept = sweep_all(method, context, store, dead_tids);
  return method.vacuumer->restructure(context, store, swept.states, swept.totals);
}

// The heap TIDs of all pages, in the order of blocks and offsets.
inline std::vector<Tid> all_entries(const AccessMethod& method, const Context& context,
                                    const MemoryStore& store) {
  std::vector<Entry> entries;
  for (BlockNumber block; block < context.end; ++block) {
    method.verifier->list_entries(context, block, store.pages[block.value].view(), entries);
  }
  std::vector<Tid> tids;
  tids.reserve(entries.size());
  for (const Entry& entry : entries) tids.push_back(entry.heap_tid);
  return tids;
}

}  // namespace pgpvac::index
