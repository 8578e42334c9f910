#include "index/btree/entry.hpp"

namespace pgpvac::index::btree {
namespace {

[[noreturn]] void throw_bad_entry(OffsetNumber offset, const char* message) {
  throw Damage(ProblemCode::index_page, message, offset);
}

}  // namespace

HeapTids posting_list(const IndexTuple& tuple, OffsetNumber offset) {
  const Tid header = tuple.tid();
  const HeapTids list{header.block.value, static_cast<std::size_t>(header.offset & kCountMask)};
  if ((header.offset & ~kCountMask) != kIsPostingList) {
    throw_bad_entry(offset, "a pivot lies among the entries of a leaf");
  }
  if (list.count < 2 || list.position <= kIndexTupleHeaderSize || list.position % kMaxAlign != 0 ||
      entry_size(list.position, list.count) != tuple.bytes().size()) {
    throw_bad_entry(offset, "the posting list does not fit its tuple");
  }
  return list;
}

void collect_heap_tids(const Node& leaf, TidBatch& batch) {
  if (batch.take_plain_items(leaf.page(), leaf.first())) return;
  for_each_item(leaf, [&](OffsetNumber /*offset*/, const std::byte* tids, std::size_t count) {
    batch.add_packed(tids, count);
  });
}

void finish_entry(std::byte* entry, std::size_t key_size, std::size_t tid_count) {
  const std::size_t size = entry_size(key_size, tid_count);
  if (tid_count == 1) {
    std::memcpy(entry, entry + key_size, kTidSize);
  } else {
    const std::size_t used = key_size + tid_count * kTidSize;
    std::memset(entry + used, 0, size - used);
    store_tid(entry, {{static_cast<std::uint32_t>(key_size)},
                      static_cast<OffsetNumber>(kIsPostingList | tid_count)});
  }
  IndexTuple::set_size(entry, size, tid_count > 1);
}

}  // namespace pgpvac::index::btree
