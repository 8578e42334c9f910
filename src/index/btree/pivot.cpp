#include "index/btree/pivot.hpp"

#include <algorithm>
#include <cmath>

#include "format/varlena.hpp"

namespace pgpvac::index::btree {
namespace {

constexpr OffsetNumber kHasHeapTid = 0x1000;  // BT_PIVOT_HEAP_TID_ATTR, nbtree.h

[[noreturn]] void throw_oversized() {
  throw Damage(ProblemCode::index_page, "a key is larger than a btree allows");
}

// With its padding, the null bitmap takes kMaxAlign bytes.
std::size_t values_start(const IndexTuple& tuple) {
  return kIndexTupleHeaderSize + ((tuple.info() & IndexTuple::kHasNulls) != 0 ? kMaxAlign : 0);
}

std::string_view without_trailing_spaces(Bytes payload) {
  const std::string_view text = as_text(payload);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// The digits of a numeric have no zeros at either end, so equal numbers have the same. A header
// comes before them, whose high bit says whether it is the short one (NumericChoice, numeric.c).
Bytes digits_of(Bytes numeric) {
  const bool is_short = numeric.size() >= 2 && (load<std::uint16_t>(numeric.data()) & 0x8000) != 0;
  return numeric.subspan(std::min<std::size_t>(is_short ? 2 : 4, numeric.size()));
}

// Zero has two forms, and NaN has many. The type is not known, so any value of that size may be
// one.
template <typename Float>
bool are_equal_floats(Bytes a, Bytes b) {
  if (a.size() != sizeof(Float)) return false;
  const auto first = load<Float>(a.data());
  const auto second = load<Float>(b.data());
  return first == second || (std::isnan(first) && std::isnan(second));
}

// For two values whose bytes differ. Even where bytes decide, there are exceptions: floats; bpchar,
// which ignores trailing spaces; and interval, where 1 day equals 24 hours, although older releases
// claimed equal images for it. One value may also be stored compressed or not.
bool surely_differ(Bytes a, Bytes b, ColumnLayout layout, Comparison comparison) {
  if (comparison == Comparison::unknown) return false;
  if (layout.length != ColumnLayout::kVarlena) {
    return (a.size() <= kMaxAlign || layout.alignment == 1) &&
           (layout.length < 0 ||
            !(are_equal_floats<float>(a, b) || are_equal_floats<double>(a, b)));
  }
  const Varlena first(a);
  const Varlena second(b);
  if (first.form() != Varlena::Form::plain || second.form() != Varlena::Form::plain) return false;
  if (comparison == Comparison::numeric)
    return !std::ranges::equal(digits_of(first.payload()), digits_of(second.payload()));
  return without_trailing_spaces(first.payload()) != without_trailing_spaces(second.payload());
}

Comparison comparison_in(const KeyShape& shape, std::size_t column) {
  if (shape.has_equal_images) return Comparison::by_bytes;
  return column < shape.comparisons.size() ? shape.comparisons[column] : Comparison::unknown;
}

// How many leading columns tell the two entries apart. Nothing if they may be equal.
std::optional<std::size_t> columns_to_tell_apart(const IndexTuple& left, const IndexTuple& right,
                                                 const KeyShape& shape) {
  ValueCursor lefts = values_of(left, shape.columns.size());
  ValueCursor rights = values_of(right, shape.columns.size());
  for (std::size_t column = 0; column < shape.columns.size(); ++column) {
    const ColumnLayout layout = shape.columns[column];
    const std::optional<Bytes> a = lefts.next(layout);
    const std::optional<Bytes> b = rights.next(layout);
    if (a.has_value() != b.has_value()) return column + 1;
    if (!a || !b || std::ranges::equal(*a, *b)) continue;
    return surely_differ(*a, *b, layout, comparison_in(shape, column)) ? std::optional(column + 1)
                                                                       : std::nullopt;
  }
  return std::nullopt;
}

Tid last_heap_tid(const IndexTuple& entry) {
  const HeapTids tids = heap_tids(entry, 0);
  return load_tid(entry.bytes().data() + tids.position + (tids.count - 1) * kTidSize);
}

}  // namespace

ValueCursor values_of(const IndexTuple& tuple, std::size_t columns) {
  const Bytes bytes = tuple.bytes();
  const std::size_t start = values_start(tuple);
  if (start > bytes.size()) throw Damage(ProblemCode::index_page, "a tuple lacks its null bitmap");
  return {bytes.first(start).subspan(kIndexTupleHeaderSize), bytes.subspan(start), columns};
}

Pivot Pivot::minus_infinity(BlockNumber child) {
  Pivot pivot;
  store_tid(pivot.bytes_.data(), {child, 0});
  store(&pivot.bytes_[IndexTuple::kInfoAt],
        std::uint16_t{kIndexTupleHeaderSize | IndexTuple::kAmReservedBit});
  return pivot;
}

Pivot::Pivot(const IndexTuple& pivot) {
  if (pivot.bytes().size() > kMaxItemSize) throw_oversized();
  std::ranges::copy(pivot.bytes(), bytes_.begin());
}

// The left entry with its heap TID separates the two whatever their keys are, so that is the pivot
// wherever a shorter one would need a comparison.
Pivot::Pivot(const IndexTuple& left, const IndexTuple& right, const KeyShape& shape) {
  if (!shape.orders_by_heap_tid) {
    copy_columns(right, shape.columns.size(), shape);
  } else if (const std::optional<std::size_t> count = columns_to_tell_apart(left, right, shape)) {
    copy_columns(right, *count, shape);
  } else {
    copy_columns(left, shape.columns.size(), shape);
    append_heap_tid(last_heap_tid(left));
  }
}

void Pivot::copy_columns(const IndexTuple& entry, std::size_t count, const KeyShape& shape) {
  std::size_t used = heap_tids(entry, 0).key_size(entry);
  if (count < shape.columns.size() || shape.has_included_columns) {
    ValueCursor values = values_of(entry, count);
    for (const ColumnLayout layout : shape.columns.first(count)) values.next(layout);
    used = values_start(entry) + values.position();
  }
  const std::size_t size = align_up(used, kMaxAlign);
  if (size > kMaxItemSize) throw_oversized();
  std::memcpy(bytes_.data(), entry.bytes().data(), used);
  std::memset(&bytes_[used], 0, size - used);
  store_tid(bytes_.data(), {{}, static_cast<OffsetNumber>(count)});
  IndexTuple::set_size(bytes_.data(), size, true);
}

void Pivot::append_heap_tid(Tid tid) {
  const std::size_t size = bytes().size() + align_up(kTidSize, kMaxAlign);
  if (size > kMaxItemSize) throw_oversized();
  store(&bytes_[size - kMaxAlign], std::uint64_t{0});
  store_tid(&bytes_[size - kTidSize], tid);
  const OffsetNumber columns = load_tid(bytes_.data()).offset;
  store_tid(bytes_.data(), {{}, static_cast<OffsetNumber>(columns | kHasHeapTid)});
  IndexTuple::set_size(bytes_.data(), size, true);
}

void Pivot::set_downlink(BlockNumber child) {
  store_tid(bytes_.data(), {child, load_tid(bytes_.data()).offset});
}

std::size_t Pivot::column_count(const IndexTuple& pivot) {
  return pivot.tid().offset & kCountMask;
}

std::optional<Tid> Pivot::heap_tid(const IndexTuple& pivot) {
  if ((pivot.tid().offset & kHasHeapTid) == 0) return std::nullopt;
  return load_tid(pivot.bytes().last(kTidSize).data());
}

}  // namespace pgpvac::index::btree
