#include "index/rum/entry_tuple.hpp"

#include <fmt/core.h>

#include "index/gin/entry_tuple.hpp"

namespace pgpvac::index::rum {

EntryTuple::EntryTuple(const Layout& layout, PageView page, OffsetNumber offset)
    : tuple_(page, offset), offset_(offset) {
  const std::size_t size = bytes().size();
  const bool has_bitmap = (tuple_.info() & IndexTuple::kHasNulls) != 0;
  const bool has_column_number = layout.columns().size() > 1;
  const std::size_t values_start = kIndexTupleHeaderSize + (has_bitmap ? kMaxAlign : 0);
  const std::size_t least_key = values_start + (has_column_number ? kMaxAlign : 0);
  if (size < least_key || size > kMaxEntrySize || size % kMaxAlign != 0) {
    throw Damage(ProblemCode::index_page, fmt::format("no RUM tuple like this has {} bytes", size),
                 offset);
  }

  const std::size_t column = has_column_number ? load<std::uint16_t>(&bytes()[values_start]) : 1;
  if (column == 0 || column > layout.columns().size()) {
    throw Damage(ProblemCode::index_page, fmt::format("the index has no column {}", column),
                 offset);
  }
  format_ = layout.columns()[column - 1];
  has_category_ =
      has_bitmap && is_null_in(bytes().subspan(kIndexTupleHeaderSize), has_column_number ? 1 : 0);

  if (const Tid header = tuple_.tid(); header.offset == gin::kTreePosting) {  // RUM_TREE_POSTING
    key_size_ = size - (has_category_ ? kMaxAlign : 0);
  } else {
    key_size_ = header.block.value;
    item_count_ = header.offset;
  }
  if (key_size_ < least_key || key_size_ % kMaxAlign != 0 || size_with(0) > size)
    throw Damage(ProblemCode::index_page, "the key does not fit its tuple", offset);
}

void EntryTuple::decode(PageItems& items) const {
  ListReader reader(bytes().subspan(key_size_), format_);
  std::size_t count = 0;
  for (; count < item_count_ && reader.advance(); ++count) items.add(reader.item());
  if (count == item_count_ && size_with(reader.position()) == bytes().size()) return;
  throw Damage(ProblemCode::index_page,
               fmt::format("the tuple does not hold the {} items that it claims", item_count_),
               offset_);
}

MutableBytes EntryTuple::list_room(EntryBuffer& buffer) const {
  return std::span(buffer).subspan(key_size_, kMaxEntrySize - key_size_ - (has_category_ ? 1 : 0));
}

Bytes EntryTuple::with_list(const ListEnd& list, EntryBuffer& buffer) const {
  const Tid header{{static_cast<std::uint32_t>(key_size_)}, list.count};
  return form(header, list.size, size_with(list.size), buffer);
}

Bytes EntryTuple::with_tree(BlockNumber root, EntryBuffer& buffer) const {
  return form({root, gin::kTreePosting}, 0, size_with(0), buffer);
}

Bytes EntryTuple::as_downlink(BlockNumber child, EntryBuffer& buffer) const {
  return form({child, 0}, 0, key_size_, buffer);
}

Bytes EntryTuple::form(Tid header, std::size_t list_size, std::size_t size,
                       EntryBuffer& buffer) const {
  std::byte* const to = buffer.data();
  std::memcpy(to, bytes().data(), key_size_);
  std::memset(to + key_size_ + list_size, 0, size - key_size_ - list_size);
  if (has_category_) to[size - 1] = bytes().back();
  store_tid(to, header);
  IndexTuple::set_size(to, size, tuple_.has_am_reserved_bit());
  return {to, size};
}

}  // namespace pgpvac::index::rum
