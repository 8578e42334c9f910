#include "index/gin/entry_tuple.hpp"

#include <fmt/core.h>

namespace pgpvac::index::gin {
namespace {

Bytes form_entry(Bytes key, Tid tid_field, std::size_t list_size, std::byte* to) {
  const std::size_t used = key.size() + list_size;
  const std::size_t size = align_up(used, kMaxAlign);
  const auto info = load<std::uint16_t>(key.data() + IndexTuple::kInfoAt);
  std::memcpy(to, key.data(), key.size());
  if (size > used) std::memset(to + used, 0, size - used);
  store_tid(to, tid_field);
  store(to + IndexTuple::kInfoAt,
        static_cast<std::uint16_t>((info & ~IndexTuple::kSizeMask) | size));
  return {to, size};
}

}  // namespace

Bytes EntryTuple::list() const {
  if (tid_count() == 0) return {};
  const std::size_t plain_size = form() == ListForm::plain ? tid_count() * kTidSize : 0;
  if (list_start() < kIndexTupleHeaderSize || list_start() + plain_size > bytes().size()) {
    throw Damage(ProblemCode::index_page, "the posting list lies outside its tuple");
  }
  const Bytes rest = bytes().subspan(list_start());
  return form() == ListForm::plain ? rest.first(plain_size) : first_compressed_list(rest);
}

void decode_entries(PageView page, OffsetNumber first, OffsetNumber last, PageLists& lists) {
  for (OffsetNumber offset = first; offset <= last; ++offset) {
    try {
      const EntryTuple tuple(page, offset);
      lists.add(tuple.list(), tuple.form());
      const std::size_t decoded = lists.tids(lists.list_count() - 1).size();
      if (decoded != tuple.tid_count()) {
        throw Damage(ProblemCode::index_page,
                     fmt::format("the tuple claims {} TIDs, but its posting list holds {}",
                                 tuple.tid_count(), decoded));
      }
    } catch (const Damage& damage) {
      throw damage.at_offset(offset);
    }
  }
}

Bytes form_list_entry(Bytes key, ListForm form, std::size_t tid_count, std::size_t list_size,
                      std::byte* to) {
  const BlockNumber start{static_cast<std::uint32_t>(key.size()) |
                          (form == ListForm::compressed ? kCompressedBit : 0)};
  return form_entry(key, {start, static_cast<OffsetNumber>(tid_count)}, list_size, to);
}

Bytes form_tree_entry(Bytes key, BlockNumber root, std::byte* to) {
  return form_entry(key, {root, kTreePosting}, 0, to);
}

Bytes form_downlink(Bytes key, BlockNumber child, std::byte* to) {
  return form_entry(key, {child, 0}, 0, to);
}

}  // namespace pgpvac::index::gin
