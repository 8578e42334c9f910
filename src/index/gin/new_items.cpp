#include "index/gin/new_items.hpp"

#include <algorithm>

#include "index/gin/leaves.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::gin {
namespace {

// Packs the TIDs of the rows that stay in place. There is no branch, as it would often mispredict.
std::span<const Tid> without_gone(std::span<Tid> tids) {
  std::size_t count = 0;
  for (const Tid tid : tids) {
    tids[count] = tid;
    count += TidTranslator::is_gone(tid) ? 0 : 1;
  }
  return tids.first(count);
}

// The new tree has a bounded height only because every page takes at least three tuples.
Bytes checked_key(PageView page, OffsetNumber offset) {
  const Bytes key = EntryTuple(page, offset).key();
  if (key.size() > kMaxEntrySize) {
    throw Damage(ProblemCode::index_page, "the key is longer than GIN allows", offset);
  }
  return key;
}

// The heap TID of each tuple. Throws Damage unless the tuples would fit on a page again.
std::vector<Tid> pending_tids(PageView page) {
  const OffsetNumber last = checked_last_offset(page);
  std::vector<Tid> tids(last);
  std::size_t size = 0;
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const IndexTuple tuple(page, offset);
    tids[offset - 1] = tuple.tid();
    size += sizeof(LinePointer) + align_up(tuple.bytes().size(), kMaxAlign);
  }
  if (size > kSpecialStart - kPageHeaderSize) throw_overlapping_tuples();
  return tids;
}

}  // namespace

void NewItems::make_from(const Stretch& stretch, TidTranslator& tids) {
  items_.clear();
  for (const Stretch::Part& part : stretch.parts) {
    try {
      switch (part.kind) {
        case Stretch::Part::Kind::entries:
          add_entries(part, tids);
          break;
        case Stretch::Part::Kind::posting_leaf:
          add_posting_leaf(part, tids);
          break;
        case Stretch::Part::Kind::tree_key:
          add_key(checked_key(part.page, part.first));
          break;
        case Stretch::Part::Kind::pending_page:
          add_pending_page(part, tids);
          break;
      }
    } catch (const Damage& damage) {
      throw damage.in_block(part.block.value);
    }
  }
}

void NewItems::add_entries(const Stretch::Part& part, TidTranslator& tids) {
  PageLists lists;
  decode_entries(part.page, part.first, part.last, lists);
  std::span<Tid> rest = translate(lists.all_tids(), tids);
  for (OffsetNumber offset = part.first; offset <= part.last; ++offset) {
    const std::size_t count = lists.tids(offset - part.first).size();
    const std::span<const Tid> staying = without_gone(rest.first(count));
    rest = rest.subspan(count);
    if (staying.empty()) continue;
    const Bytes key = checked_key(part.page, offset);
    if (try_add_entry(key, staying)) continue;
    add_segments(staying, part.block);
    add_key(key);
  }
}

void NewItems::add_posting_leaf(const Stretch::Part& part, TidTranslator& tids) {
  PageLists lists;
  decode_posting_leaf(part.page, lists);
  add_segments(without_gone(translate(lists.all_tids(), tids)), part.block);
}

void NewItems::add_pending_page(const Stretch::Part& part, TidTranslator& tids) {
  const std::vector<Tid> old = pending_tids(part.page);
  const std::span<const Tid> found = translate(old, tids);
  const NewItem::Kind kind = load_special<Special>(part.page).has(flag::kListFullRow)
                                 ? NewItem::Kind::pending_row
                                 : NewItem::Kind::unfinished_pending_row;
  for (std::size_t i = 0; i < old.size(); ++i) {
    if (TidTranslator::is_gone(found[i])) continue;
    if (i == 0 || old[i] != old[i - 1]) add_item(kind, 0).last_tid = found[i];
    const Bytes tuple = IndexTuple(part.page, static_cast<OffsetNumber>(i + 1)).bytes();
    const MutableBytes copy = room(align_up(tuple.size(), kMaxAlign));
    std::fill(std::ranges::copy(tuple, copy.begin()).out, copy.end(), std::byte{0});
    store_tid(copy.data(), found[i]);
    items_.back().size += static_cast<std::uint16_t>(copy.size());
    ++items_.back().tid_count;
  }
}

bool NewItems::try_add_entry(Bytes key, std::span<const Tid> tids) {
  const MutableBytes tuple = room(kMaxEntrySize);
  const MutableBytes list = tuple.subspan(key.size());
  if (start_list(list, tids) < tids.size()) return false;
  const Bytes formed = form_list_entry(key, ListForm::compressed, tids.size(),
                                       compressed_size(list.data()), tuple.data());
  add_item(NewItem::Kind::entry, formed.size());
  return true;
}

// Each segment is as long as the server allows, which is what the server does when it starts a
// posting tree. With shorter ones, a key that takes one page there could take three here.
void NewItems::add_segments(std::span<const Tid> tids, BlockNumber old_block) {
  // The previous leaf's last segment is filled up first. If the two leaves are out of order, they
  // are kept apart, and PostingTreeBuilder reports that.
  if (!tids.empty() && !items_.empty() && items_.back().kind == NewItem::Kind::segment &&
      items_.back().last_tid < tids.front()) {
    NewItem& segment = items_.back();
    const MutableBytes list(&bytes_[segment.start], kMaxSegmentSize);
    const std::size_t taken = extend_list(list, segment.last_tid, tids);
    segment.size = static_cast<std::uint16_t>(compressed_size(list.data()));
    segment.tid_count += static_cast<std::uint32_t>(taken);
    if (taken > 0) segment.last_tid = tids[taken - 1];
    tids = tids.subspan(taken);
  }
  while (!tids.empty()) {
    const MutableBytes list = room(kMaxSegmentSize);
    const std::size_t taken = start_list(list, tids);
    NewItem& segment = add_item(NewItem::Kind::segment, compressed_size(list.data()));
    segment.tid_count = static_cast<std::uint32_t>(taken);
    segment.last_tid = tids[taken - 1];
    segment.old_block = old_block;
    tids = tids.subspan(taken);
  }
}

void NewItems::add_key(Bytes key) {
  std::ranges::copy(key, room(key.size()).begin());
  add_item(NewItem::Kind::key, key.size());
}

std::span<Tid> NewItems::translate(std::span<const Tid> old, TidTranslator& tids) {
  if (translated_.size() < old.size()) translated_.resize(old.size());
  tids.translate(old, translated_.data());
  return {translated_.data(), old.size()};
}

MutableBytes NewItems::room(std::size_t size) {
  const std::size_t used = bytes_used();
  if (bytes_.size() < used + size) bytes_.resize(2 * (used + size));
  return {&bytes_[used], size};
}

NewItem& NewItems::add_item(NewItem::Kind kind, std::size_t size) {
  items_.push_back(
      {kind, static_cast<std::uint16_t>(size), static_cast<std::uint32_t>(bytes_used())});
  return items_.back();
}

}  // namespace pgpvac::index::gin
