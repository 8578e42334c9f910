#include "heap/packing.hpp"

#include <algorithm>

#include "base/vectorised.hpp"
#include "format/maps.hpp"
#include "heap/page_layout.hpp"

namespace pgpvac::heap {
namespace {

// In t_ctid, this offset says that an update has moved the row to another partition.
constexpr OffsetNumber kMovedPartitions = 0xFFFD;  // MovedPartitionsOffsetNumber, itemptr.h

struct Filling {
  std::byte* page;
  LinePointer* pointers;
  BlockNumber block;
  std::size_t lower;  // once the page has all its line pointers
  std::size_t upper;
  OffsetNumber last;
  OffsetNumber most;
};

// What freeze() makes of a live tuple that no transaction has a claim on.
[[gnu::always_inline]] inline TupleHeader frozen(TupleHeader header) {
  header = header.without_xmax();
  header.mask |= infomask::kXminFrozen;
  return header;
}

// Returns false if a line pointer leads to no tuple, or a tuple does not fit.
PGPVAC_VECTORISED bool copy_plain_rows(PageView from, OffsetSet& __restrict roots,
                                       Filling& __restrict filling) {
  Filling to = filling;  // a local copy can live in registers
  for (std::size_t word = 0; word < roots.words.size(); ++word) {
    std::uint64_t rest = roots.words[word];
    for (; rest != 0 && to.last < to.most; rest &= rest - 1) {
      const auto offset = static_cast<OffsetNumber>(word * 64 + std::countr_zero(rest));
      const LinePointer old = from.line_pointer(offset);
      const std::size_t length = old.aligned_length();
      if (to.lower + length > to.upper || old.position() + length > kPageSize ||
          std::min<std::size_t>(old.position(), length) < kMinTupleSize) [[unlikely]]
        return false;
      to.upper -= length;
      std::byte* const tuple = to.page + to.upper;
      const TupleHeader header = frozen(TupleHeader::read(from.data() + old.position()));
      copy_item<32>(tuple, from.data() + old.position(), length);
      header.write(tuple);
      store_tid(tuple + tuple_field::kCtid, {to.block, ++to.last});
      to.pointers[to.last] = old.moved_to(to.upper);
    }
    roots.words[word] = rest;
  }
  filling = to;
  return true;
}

// Most pages of a narrow table have only tuples of one size.
PGPVAC_VECTORISED std::size_t common_room(PageView page) {
  std::uint32_t least = UINT32_MAX;
  std::uint32_t most = 0;
  const std::byte* const pointers = page.data() + kPageHeaderSize;
  for (std::size_t i = 0, count = page.last_offset(); i < count; ++i) {
    const std::uint32_t length =
        load<std::uint32_t>(pointers + i * sizeof(LinePointer)) >> LinePointer::kLengthShift;
    least = std::min(least, length - 1);  // a pointer without a tuple wraps around
    most = std::max(most, length);
  }
  const std::size_t length = align_up(most, kMaxAlign);
  return align_up(least + std::size_t{1}, kMaxAlign) == length ? length + sizeof(LinePointer) : 0;
}

}  // namespace

Damage changed_page_damage() {
  return {ProblemCode::line_pointer, "the page has changed since it was first read"};
}

StayingRows::StayingRows(PageView page, const PagePlan& plan, const TableColumns& columns)
    : page_(page), plan_(plan), columns_(columns), roots_(plan.survivors) {
  if (!plan.has_chains) return;
  plan.survivors.for_each([&](OffsetNumber offset) {
    if (plan.group(offset).header.heap_only()) roots_.erase(offset);
  });
  roots_ = roots_ | plan.redirects;
}

bool StayingRows::has_single_versions() const {
  return !columns_.has_dropped() && roots_ == plan_.survivors;
}

bool StayingRows::is_plain() const {
  const auto groups = std::span(plan_.groups).first(plan_.group_count);
  return has_single_versions() && all_frozen() &&
         std::ranges::all_of(groups, [](const TupleGroup& group) {
           return group.survivors == 0 || group.rewritten == frozen(group.header);
         });
}

OffsetNumber StayingRows::first_version(OffsetNumber root) const {
  return plan_.redirects.contains(root) ? plan_.redirect_target[root] : root;
}

OffsetNumber StayingRows::next_version(OffsetNumber offset) const {
  return plan_.group(offset).header.hot_updated() ? plan_.next_version[offset] : 0;
}

Bytes StayingRows::new_bytes(OffsetNumber offset, TableColumns::Stripped& stripped) const {
  const HeapTuple tuple(page_, offset);
  try {
    return columns_.has_dropped() && columns_.strip(tuple, stripped) ? stripped.bytes()
                                                                     : tuple.bytes();
  } catch (const Damage& damage) {
    throw damage.at_offset(offset);
  }
}

void StayingRows::measure(const OffsetSet& roots, std::vector<RowRun>& runs) const {
  const std::size_t first = runs.size();
  const auto add = [&](std::size_t room, unsigned count) {
    if (runs.size() == first || runs.back().room != room)
      runs.push_back({static_cast<std::uint16_t>(room), 0});
    runs.back().count += static_cast<std::uint16_t>(count);
  };
  if (has_single_versions()) {
    if (const std::size_t room = common_room(page_); room != 0) return add(room, roots.size());
    return roots.for_each([&](OffsetNumber root) {
      add(page_.line_pointer(root).aligned_length() + sizeof(LinePointer), 1);
    });
  }
  TableColumns::Stripped stripped;
  roots.for_each([&](OffsetNumber root) {
    std::size_t room = 0;
    for (OffsetNumber offset = first_version(root); offset != 0; offset = next_version(offset))
      room += align_up(new_bytes(offset, stripped).size(), kMaxAlign) + sizeof(LinePointer);
    if (room > kTupleRoom) {
      throw Damage(ProblemCode::rewrite_skipped,
                   "a row would not fit a page with the null bitmap that its dropped columns need",
                   root);
    }
    add(room, 1);
  });
}

void StayingRows::for_each_toast_pointer(const std::function<void(const ToastUse&)>& visit) const {
  const auto needs_no_walk = [&](const TupleGroup& group) {
    return group.survivors == 0 || columns_.needs_no_walk(group.header, plan_.shortest_tuple);
  };
  if (std::ranges::all_of(std::span(plan_.groups).first(plan_.group_count), needs_no_walk)) return;
  std::vector<TableColumns::ToastedValue> toasted;
  plan_.survivors.for_each([&](OffsetNumber offset) {
    try {
      toasted.clear();
      columns_.walk(HeapTuple(page_, offset), toasted);
      for (const TableColumns::ToastedValue& value : toasted) {
        if (value.varlena.form() != Varlena::Form::external) continue;
        visit(
            {value.varlena.toast_pointer(), value.dropped, plan_.group(offset).verdict.visible()});
      }
    } catch (const Damage& damage) {
      throw damage.at_offset(offset);
    }
  });
}

void PagePacker::start(Page& page, BlockNumber block) {
  page_ = &page;
  block_ = block;
  last_offset_ = most_roots_ = map_.new_pages()[block.value].roots;
  roots_ = 0;
  upper_ = kPageSize;
  updaters_ = {};
}

void PagePacker::take_plain(PageView page, OffsetSet& roots) {
  Filling filling{page_->data(), pointers_.data(), block_,     end_of_pointers(last_offset_),
                  upper_,        roots_,           most_roots_};
  if (!copy_plain_rows(page, roots, filling)) throw changed_page_damage();
  upper_ = filling.upper;
  roots_ = filling.last;
}

void PagePacker::take(const StayingRows& rows, BlockNumber old_block, OffsetSet& roots) {
  while (!is_full() && !roots.empty()) {
    const OffsetNumber root = roots.first();
    roots.erase(root);
    take_chain(rows, old_block, root);
  }
}

void PagePacker::take_chain(const StayingRows& rows, BlockNumber old_block, OffsetNumber root) {
  Tid place{block_, ++roots_};
  for (OffsetNumber offset = rows.first_version(root); offset != 0;) {
    const TupleGroup& group = rows.plan_.group(offset);
    const OffsetNumber next = rows.next_version(offset);
    const Bytes bytes = rows.new_bytes(offset, stripped_);
    const std::size_t length = align_up(bytes.size(), kMaxAlign);
    if (next != 0) ++last_offset_;
    if (last_offset_ > kMaxHeapOffset || end_of_pointers(last_offset_) + length > upper_)
      throw changed_page_damage();
    upper_ -= length;
    std::byte* const tuple = page_->data() + upper_;
    store(tuple + length - kMaxAlign, std::uint64_t{0});
    std::ranges::copy(bytes, tuple);
    pointers_[place.offset] = LinePointer::make(LineState::normal, upper_, bytes.size());

    // The bits that describe the values are the copy's, as stripping may have changed them.
    constexpr std::uint16_t kOfValues = infomask::kHasNulls | infomask::kHasExternal;
    TupleHeader header = group.rewritten;
    header.mask = (header.mask & ~kOfValues) | (TupleHeader::read(tuple).mask & kOfValues);
    if (place.offset <= most_roots_) header.mask2 &= ~infomask2::kHeapOnly;
    if (next == 0) header.mask2 &= ~infomask2::kHotUpdated;
    header.write(tuple);

    Tid link = place;
    if (next != 0) {
      link = {block_, last_offset_};
    } else if (group.verdict.updater.valid()) {
      link = new_link(HeapTuple(rows.page_, offset), {old_block, offset}, place);
    }
    store_tid(tuple + tuple_field::kCtid, link);
    updaters_.note(group.verdict.updater);
    place = link;
    offset = next;
  }
}

// For a version that was deleted, or updated into another chain. A link that leads nowhere any more
// becomes one to the version itself, as that of a deleted row is.
Tid PagePacker::new_link(const HeapTuple& tuple, Tid old_place, Tid place) const {
  const Tid old_link = tuple.ctid();
  if (old_link.offset == kMovedPartitions) return old_link;
  const Tid link = old_link == old_place ? place : map_.find(old_link);
  return link == tidset::TidMap::kGone ? place : link;
}

// The line pointers come last, because copy_item() may write a little before a tuple.
void PagePacker::finish() {
  const std::size_t lower = end_of_pointers(last_offset_);
  std::memcpy(page_->data() + kPageHeaderSize, &pointers_[1], lower - kPageHeaderSize);
  std::memset(page_->data() + lower, 0, upper_ - lower);
  page_->set_header(lower, upper_, kPageSize);
  page_->set_prune_xid(updaters_.xid);
  if ((map_.new_pages()[block_.value].visibility & visibility_map::kAllVisible) != 0)
    page_->set_flags(page_flag::kAllVisible);
}

}  // namespace pgpvac::heap
