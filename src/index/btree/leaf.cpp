#include "index/btree/leaf.hpp"

#include "index/tid_batch.hpp"

namespace pgpvac::index::btree {
namespace {

constexpr OffsetNumber kIsPostingList = 0x2000;
constexpr OffsetNumber kCountMask = 0x0FFF;

[[noreturn]] void throw_bad_entry(OffsetNumber offset, const char* message) {
  throw Damage(ProblemCode::index_page, message, offset);
}

// Where the heap TIDs of a tuple lie.
struct HeapTids {
  std::size_t position = 0;
  std::size_t count = 1;
};

HeapTids posting_list(const IndexTuple& tuple, OffsetNumber offset) {
  const Tid header = tuple.tid();
  const HeapTids list{header.block.value, static_cast<std::size_t>(header.offset & kCountMask)};
  if ((header.offset & ~kCountMask) != kIsPostingList) {
    throw_bad_entry(offset, "a pivot lies among the entries of a leaf");
  }
  if (list.count < 2 || list.position < kIndexTupleHeaderSize || list.position % kMaxAlign != 0 ||
      align_up(list.position + list.count * kTidSize, kMaxAlign) != tuple.bytes().size()) {
    throw_bad_entry(offset, "the posting list does not fit its tuple");
  }
  return list;
}

HeapTids heap_tids(const IndexTuple& tuple, OffsetNumber offset) {
  return tuple.has_method_bit() ? posting_list(tuple, offset) : HeapTids{};
}

// Calls visit(offset, packed TIDs, their number) for each item.
template <typename Visit>
void for_each_item(const Node& leaf, Visit visit) {
  const OffsetNumber last = leaf.last();
  for (OffsetNumber offset = leaf.first(); offset <= last; ++offset) {
    const IndexTuple tuple(leaf.page(), offset);
    const HeapTids tids = heap_tids(tuple, offset);
    visit(offset, tuple.bytes().data() + tids.position, tids.count);
  }
}

// Adds a posting list's key with other TIDs; a single one makes a plain entry.
void add_shortened(const IndexTuple& tuple, std::size_t key_size, Bytes tids, LineState state,
                   PageBuilder& builder) {
  const std::size_t count = tids.size() / kTidSize;
  const std::size_t size = count == 1 ? key_size : align_up(key_size + tids.size(), kMaxAlign);
  std::byte* to = builder.allocate(size, state);
  store(to + size - kMaxAlign, std::uint64_t{0});
  std::memcpy(to, tuple.bytes().data(), key_size);
  std::size_t info = (tuple.info() & ~IndexTuple::kSizeMask) | size;
  if (count == 1) {
    std::memcpy(to, tids.data(), kTidSize);
    info &= ~std::size_t{IndexTuple::kMethodBit};
  } else {
    std::memcpy(to + key_size, tids.data(), tids.size());
    store(to + sizeof(BlockNumber), static_cast<OffsetNumber>(kIsPostingList | count));
  }
  store(to + kTidSize, static_cast<std::uint16_t>(info));
}

void copy_live_entries(const Node& leaf, const TidBatch& batch, PageBuilder& builder) {
  std::array<std::byte, kPageSize> live;
  std::size_t index = 0;
  for (OffsetNumber offset = leaf.first(); offset <= leaf.last(); ++offset) {
    const IndexTuple tuple(leaf.page(), offset);
    const LineState state = leaf.page().line_pointer(offset).state();
    const HeapTids tids = heap_tids(tuple, offset);
    std::size_t count = 0;
    const std::byte* from = tuple.bytes().data() + tids.position;
    for (std::size_t i = 0; i < tids.count; ++i, from += kTidSize) {
      // One wide copy; the special area follows, at worst.
      store(&live[count * kTidSize], load<std::uint64_t>(from));
      count += batch.is_dead(index++) ? 0 : 1;
    }
    if (count == tids.count) {
      builder.keep(leaf.page(), leaf.page().line_pointer(offset));
    } else if (count != 0) {
      add_shortened(tuple, tids.position, Bytes(live).first(count * kTidSize), state, builder);
    }
  }
}

void rebuild(const Node& leaf, const TidBatch& batch, Page& edited) {
  const PageView page = leaf.page();
  PageBuilder builder(page, edited);
  if (!leaf.is_rightmost()) builder.add(IndexTuple(page, kHighKey).bytes());
  if (batch.size() == leaf.item_count()) {
    batch.copy_live_items(page, leaf.first(), builder);
  } else {
    copy_live_entries(leaf, batch, builder);
  }
  builder.finish();

  Special special = leaf.special();
  special.flags &= ~flag::kHasGarbage;
  special.cycle_id = 0;
  store_special(edited, special);
}

// The server's VACUUM record, with no offsets. Its replay waits for the scans that pin the leaf,
// which index-only scans rely on.
WalRecordSpec leaf_record() {
  return WalRecordSpec({ResourceManager::btree, 0xC0}).add(std::uint16_t{0}, std::uint16_t{0});
}

}  // namespace

Sweep sweep_leaf(const Node& leaf, tidset::Reader& dead, Page& edited) {
  TidBatch batch;
  if (!batch.take_plain_items(leaf.page(), leaf.first())) {
    for_each_item(leaf, [&](OffsetNumber /*offset*/, const std::byte* tids, std::size_t count) {
      batch.add_packed(tids, count);
    });
  }
  Sweep sweep;
  sweep.removed = batch.look_up(dead);
  sweep.remaining = batch.size() - sweep.removed;
  if (sweep.remaining == 0 && leaf.may_be_deleted()) sweep.state = PageState::removable;
  if (sweep.removed != 0) {
    rebuild(leaf, batch, edited);
    sweep.record = leaf_record();
  }
  return sweep;
}

void list_leaf_entries(const Node& leaf, std::vector<Entry>& entries) {
  for_each_item(leaf, [&](OffsetNumber offset, const std::byte* tids, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      entries.push_back({load_tid(tids + i * kTidSize), offset});
    }
  });
}

}  // namespace pgpvac::index::btree
