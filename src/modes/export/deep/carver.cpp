#include "modes/export/deep/carver.hpp"

#include "base/problem.hpp"

namespace pgpvac::row_export::deep {
namespace {

class Carver {
 public:
  Carver(PageView page, BlockNumber block, const TupleShape& shape)
      : page_(page),
        block_(block),
        shape_(shape),
        upper_(std::min<std::size_t>(page.upper(), kPageSize)) {}

  std::vector<Trace> carve() const {
    std::vector<Trace> found;
    const std::size_t lower = std::max<std::size_t>(page_.lower(), line_pointer_position(2));
    for (std::size_t position = align_up(lower, kMaxAlign); position + kMinTupleSize <= upper_;) {
      const Bytes tuple = whole_tuple_at(position);
      if (!tuple.empty())
        found.push_back({.tuple{tuple.begin(), tuple.end()}, .origin = Origin::free_space});
      position += std::max(align_up(tuple.size(), kMaxAlign), kMaxAlign);
    }
    return found;
  }

 private:
  bool is_past(Xid xid) const {
    return !shape_.next_xid || !xid.normal() || xid.precedes(*shape_.next_xid);
  }

  // Whether it lies among the XIDs of the page's headers, or just beside them.
  bool is_of_page_age(Xid xid) const {
    constexpr std::uint32_t kMargin = 64;
    if (!xids_) {
      const auto [oldest, newest] = range_of_xids();
      xids_.emplace(oldest.minus(kMargin), Xid{newest.value + kMargin}.or_first());
    }
    return xid.normal() && !xid.precedes(xids_->first) && !xids_->second.precedes(xid);
  }

  std::pair<Xid, Xid> range_of_xids() const {
    std::optional<std::pair<Xid, Xid>> range;
    for (std::size_t at = align_up(page_.lower(), kMaxAlign); at < kPageSize; at += kMaxAlign) {
      if (!has_header_at(at)) continue;
      const TupleHeader header = TupleHeader::read(page_.data() + at);
      for (const Xid xid :
           {header.xmin, header.has(infomask::kXmaxIsMulti) ? Xid{} : header.xmax}) {
        if (!xid.normal() || !is_past(xid)) continue;
        range = range ? std::pair(older(range->first, xid), newer(range->second, xid))
                      : std::pair(xid, xid);
      }
    }
    return range.value_or(std::pair<Xid, Xid>());
  }

  bool has_header_at(std::size_t position) const {
    constexpr std::uint16_t kUnusedBits = 0x1800;      // of t_infomask2, htup_details.h
    constexpr OffsetNumber kMovedPartitions = 0xFFFD;  // MovedPartitionsOffsetNumber, itemptr.h
    const Bytes rest = page_.bytes().subspan(position);
    if (!is_possible_tuple(rest)) return false;
    const TupleHeader header = TupleHeader::read(rest.data());
    const std::size_t columns = header.mask2 & infomask2::kColumnCount;
    const OffsetNumber next = load_tid(&rest[tuple_field::kCtid]).offset;
    return columns >= 1 && columns <= shape_.columns.size() && (header.mask2 & kUnusedBits) == 0 &&
           !header.has(infomask::kMoved) && next >= 1 &&
           (next <= kMaxHeapOffset || next == kMovedPartitions) &&
           (header.xmax.valid() || header.has(infomask::kXmaxInvalid));
  }

  // A tuple that nobody has updated points to itself.
  bool is_of_this_page(Bytes tuple) const {
    const TupleHeader header = TupleHeader::read(tuple.data());
    return header.xmin.valid() && is_past(header.xmin) &&
           (header.has(infomask::kXmaxIsMulti) || is_past(header.xmax)) &&
           (header.xmax.valid() || load_tid(&tuple[tuple_field::kCtid]).block == block_);
  }

  // Empty if there is none. Pages fill from their end, so whatever overwrote a tuple's last bytes
  // has left its own header inside that tuple. And tuples lie side by side, so one that is whole
  // ends where the next began, unless that header has since come under the tuples in use.
  Bytes whole_tuple_at(std::size_t position) const {
    const Bytes rest = page_.bytes().subspan(position, upper_ - position);
    if (!has_header_at(position) || !is_possible_tuple(rest) || !is_of_this_page(rest)) return {};
    const std::size_t length = length_of(rest);
    if (length == 0) return {};
    const std::size_t end = position + align_up(length, kMaxAlign);
    for (std::size_t inside = position + kMaxAlign; inside < end; inside += kMaxAlign) {
      if (has_header_at(inside)) return {};
    }
    if (end + kMinTupleSize <= upper_ && !has_header_at(end)) return {};
    return may_end_in_header(position, end) ? Bytes() : rest.first(length);
  }

  // A header in a tuple's last 16 bytes may have lost its own end to a still later write, so that
  // only its XIDs are left. That cannot be if the tuple still lies beside the one that was inserted
  // before it.
  bool may_end_in_header(std::size_t position, std::size_t end) const {
    if (end + kMinTupleSize > kPageSize) return false;
    const auto header_at = [&](std::size_t at) { return TupleHeader::read(page_.data() + at); };
    const auto ctid_at = [&](std::size_t at) {
      return load_tid(page_.data() + at + tuple_field::kCtid);
    };
    if (header_at(end).xmin == header_at(position).xmin && ctid_at(end).block == block_ &&
        ctid_at(position) == Tid{block_, static_cast<OffsetNumber>(ctid_at(end).offset + 1)})
      return false;
    for (const std::size_t at : {end - 2 * kMaxAlign, end - kMaxAlign}) {
      const TupleHeader header = header_at(at);
      if (at >= position + kMinTupleSize && is_of_page_age(header.xmin) &&
          (!header.xmax.valid() || is_of_page_age(header.xmax)))
        return true;
    }
    return false;
  }

  // Steps through the values. Zero unless they agree with the header's flags, and all padding is
  // zero.
  std::size_t length_of(Bytes rest) const {
    const TupleHeader header = TupleHeader::read(rest.data());
    const std::size_t columns = header.mask2 & infomask2::kColumnCount;
    const std::size_t header_length = load<std::uint8_t>(&rest[tuple_field::kHeaderLength]);
    const Bytes bitmap = rest.subspan(tuple_field::kNullBitmap, header.null_bitmap_size());
    const Bytes values = rest.subspan(header_length);
    const std::size_t oid_size = header.has(infomask::kHasOid) ? sizeof(Oid) : 0;
    if (header_length != header.due_length() ||
        !all_zero({bitmap.data() + bitmap.size(), values.data() - oid_size}))
      return 0;

    ValueCursor cursor(bitmap, values, columns);
    std::uint16_t flags = 0;
    try {
      for (const ColumnLayout layout : shape_.columns.first(columns)) {
        const std::byte* padding = values.data() + cursor.position();
        const std::optional<Bytes> value = cursor.next(layout);
        if (value && !all_zero({padding, value->data()})) return 0;
        flags |= value ? flags_of(*value, layout) : infomask::kHasNulls;
      }
    } catch (const Damage&) {
      return 0;
    }
    constexpr std::uint16_t kDataFlags =
        infomask::kHasNulls | infomask::kHasVarWidth | infomask::kHasExternal;
    return flags == (header.mask & kDataFlags) ? header_length + cursor.position() : 0;
  }

  // The bits of t_infomask that this value sets. Throws Damage if it cannot be a value.
  static std::uint16_t flags_of(Bytes value, ColumnLayout layout) {
    if (layout.length > 0) return 0;
    if (layout.length != ColumnLayout::kVarlena) return infomask::kHasVarWidth;
    const Varlena varlena(value);
    if (varlena.form() == Varlena::Form::compressed) varlena.inline_value();
    if (varlena.form() != Varlena::Form::external) return infomask::kHasVarWidth;
    if (!varlena.toast_pointer().is_possible())
      throw Damage(ProblemCode::tuple_data, "a TOAST pointer is impossible");
    return infomask::kHasVarWidth | infomask::kHasExternal;
  }

  PageView page_;
  BlockNumber block_;
  const TupleShape& shape_;
  std::size_t upper_;
  mutable std::optional<std::pair<Xid, Xid>> xids_;  // found when they are first needed
};

}  // namespace

std::vector<Trace> carve(PageView page, BlockNumber block, const TupleShape& shape) {
  return Carver(page, block, shape).carve();
}

}  // namespace pgpvac::row_export::deep
