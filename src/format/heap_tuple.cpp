#include "format/heap_tuple.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "format/varlena.hpp"

namespace pgpvac {
namespace {

// Says what is wrong with the header, or returns null if it is possible.
const char* what_is_impossible(Bytes tuple) {
  using namespace infomask;
  const TupleHeader header = TupleHeader::read(tuple.data());
  const std::size_t header_length = load<std::uint8_t>(&tuple[tuple_field::kHeaderLength]);
  if (!header.may_have_length(header_length) || header_length > tuple.size())
    return "the header's length does not fit its null bitmap";
  if (header.has(kXmaxIsMulti) && header.has(kXmaxCommitted))
    return "a multixact is marked as committed";
  const bool marked_aborted = (header.mask & kXminFrozen) == kXminInvalid;
  if (header.hot_updated() && !header.xmax.valid() && !header.has(kXmaxInvalid) && !marked_aborted)
    return "the tuple is marked as updated, but has no xmax";
  return nullptr;
}

}  // namespace

void HeapTuple::throw_bad_header(OffsetNumber offset) const {
  throw Damage(
      ProblemCode::tuple_header,
      fmt::format("a tuple of {} bytes cannot have a header of {}", bytes_.size(), header_length()),
      offset);
}

std::size_t stored_size(ColumnLayout layout, Bytes rest) {
  if (layout.length == ColumnLayout::kVarlena) return Varlena(rest).bytes().size();
  if (layout.length == ColumnLayout::kCString) return terminated_text(rest).size() + 1;
  return static_cast<std::size_t>(layout.length);
}

ValueCursor::ValueCursor(const HeapTuple& tuple)
    : values_(tuple.values()), column_count_(tuple.column_count()) {
  if (!tuple.header().has(infomask::kHasNulls)) return;
  const std::size_t size = divide_up(column_count_, 8);
  if (tuple_field::kNullBitmap + size > tuple.header_length()) {
    throw Damage(ProblemCode::tuple_header, "the null bitmap is longer than the header");
  }
  null_bitmap_ = tuple.bytes().subspan(tuple_field::kNullBitmap, size);
}

std::optional<Bytes> ValueCursor::next(ColumnLayout layout) {
  if (at_end()) return std::nullopt;
  const std::size_t column = column_++;
  if (is_null_in(null_bitmap_, column)) return std::nullopt;
  // A varlena with a one-byte header is not aligned. Its first byte is never zero, and padding
  // always is, so that byte tells the two apart.
  const bool unaligned = layout.length == ColumnLayout::kVarlena && position_ < values_.size() &&
                         values_[position_] != std::byte{0};
  if (!unaligned) position_ = align_up(position_, layout.alignment);
  const Bytes rest = values_.subspan(std::min(position_, values_.size()));
  const std::size_t size = stored_size(layout, rest);
  if (size > rest.size()) {
    throw Damage(ProblemCode::tuple_data,
                 fmt::format("column {} reaches past the end of the tuple", column + 1));
  }
  position_ += size;
  return rest.first(size);
}

void ValueCursor::skip_fixed(std::size_t columns, std::size_t bytes) {
  column_ += columns;
  position_ += bytes;
}

void verify_tuple_header(const HeapTuple& tuple, OffsetNumber offset) {
  if (const char* message = what_is_impossible(tuple.bytes()))
    throw Damage(ProblemCode::tuple_header, message, offset);
}

bool is_possible_tuple(Bytes bytes) {
  return bytes.size() >= kMinTupleSize && what_is_impossible(bytes) == nullptr;
}

void verify_heap_page(PageView page) {
  if (page.special() != kPageSize) {
    throw Damage(ProblemCode::page_header, "a table's page has special space");
  }
  if (page.lower() % sizeof(LinePointer) != 0 || page.last_offset() > kMaxHeapOffset) {
    throw Damage(ProblemCode::page_header,
                 fmt::format("a table's line pointers cannot end at {}", page.lower()));
  }
  if (page.upper() % kMaxAlign != 0) {
    throw Damage(ProblemCode::page_header,
                 fmt::format("a table's tuples cannot start at {}", page.upper()));
  }
}

}  // namespace pgpvac
