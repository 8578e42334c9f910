#include "storage/page_remains.hpp"

#include <algorithm>
#include <bitset>
#include <vector>

namespace pgpvac::storage {
namespace {

constexpr std::size_t kMostColumns = 1600;  // MaxHeapAttributeNumber, htup_details.h

// One bit for each place at which a tuple can start.
using Places = std::bitset<kPageSize / kMaxAlign>;

bool lies_in_page(LinePointer pointer, std::size_t lowest) {
  return pointer.position() >= lowest && pointer.position() % kMaxAlign == 0 &&
         pointer.length() >= kMinTupleSize && pointer.position() + pointer.length() <= kPageSize;
}

class Gatherer {
 public:
  Gatherer(PageView page, BlockNumber block, SectorSet unreadable, Page& into)
      : page_(page),
        block_(block),
        unreadable_(unreadable),
        into_(into),
        has_header_(is_readable(0, kPageHeaderSize) && page.lower() >= kPageHeaderSize &&
                    page.lower() % sizeof(LinePointer) == 0 && page.lower() <= page.upper() &&
                    page.upper() <= kPageSize && page.special() == kPageSize &&
                    page.last_offset() <= kMaxHeapOffset) {
    into.copy_from(page);
  }

  // pd_lower may be wrong too, so this reads on until the line pointers would run into a tuple.
  void follow_pointers() {
    for (OffsetNumber offset = 1; offset <= kMaxHeapOffset && has_room_for(offset); ++offset) {
      const LinePointer pointer = page_.line_pointer(offset);
      const bool is_listed = has_header_ && offset <= page_.last_offset();
      if (pointer.state() != LineState::normal) {
        if (is_listed) set_pointer(offset, pointer);
      } else if (!take(offset, pointer, is_listed) && is_listed) {
        ++remains_.lost;
      }
    }
  }

  // Pruning moves tuples toward the end of the page, and leaves their old copies in the free space.
  // So the search goes backward, and the first such copy ends it.
  void carve(std::span<const ColumnLayout> columns) {
    for (const LinePointer found : find_tuples(columns)) {
      const Tid own = load_tid(page_.data() + found.position() + tuple_field::kCtid);
      OffsetNumber offset = own.block == block_ ? own.offset : 0;
      if (offset != 0 && is_copy_of(offset, found)) break;
      if (offset == 0 || pointers_[offset].state() != LineState::unused) offset = free_offset();
      if (offset == 0 || !has_room_for(offset) || !has_room_at(found.position(), offset)) continue;
      keep(offset, found);
      remains_.carved.insert(offset);
      if (remains_.lost > 0) --remains_.lost;
    }
  }

  PageRemains finish() {
    into_.set_header(line_pointer_position(last_) + sizeof(LinePointer), lowest_, kPageSize);
    if (has_header_) into_.set_lsn(page_.lsn());
    for (OffsetNumber offset = 1; offset <= last_; ++offset)
      into_.set_line_pointer(offset, pointers_[offset]);
    return remains_;
  }

 private:
  bool is_readable(std::size_t position, std::size_t length) const {
    for (std::size_t sector = position / kSectorSize; sector * kSectorSize < position + length;
         ++sector) {
      if ((unreadable_ >> sector & 1) != 0) return false;
    }
    return true;
  }

  bool has_room_for(OffsetNumber offset) const { return line_pointer_position(offset) < lowest_; }
  bool has_room_at(std::size_t position, OffsetNumber offset) const {
    return line_pointer_position(std::max(offset, last_)) < position;
  }

  // A test that random bytes all but never pass, for where nothing else vouches for a tuple. Its
  // t_ctid is its own TID unless it was updated. `offset` is zero if that TID is not known.
  bool looks_like_tuple(const std::byte* tuple, OffsetNumber offset) const {
    const TupleHeader header = TupleHeader::read(tuple);
    const std::size_t columns = header.mask2 & infomask2::kColumnCount;
    const Tid next = load_tid(tuple + tuple_field::kCtid);
    const bool is_own = next.block == block_ && (offset == 0 || next.offset == offset);
    return header.xmin.valid() && columns > 0 && columns <= kMostColumns && next.offset > 0 &&
           next.offset <= kMaxHeapOffset && (is_own || header.xmax.normal());
  }

  bool take(OffsetNumber offset, LinePointer pointer, bool is_listed) {
    const auto note = [&](ProblemCode code, const char* message) {
      if (is_listed && !remains_.first_damage) remains_.first_damage.emplace(code, message, offset);
      return false;
    };
    if (!lies_in_page(pointer, line_pointer_position(offset) + sizeof(LinePointer)) ||
        starts_[pointer.position() / kMaxAlign])
      return note(ProblemCode::line_pointer, "a line pointer leads to no tuple of its own");
    if (!is_readable(pointer.position(), pointer.length())) return false;
    const Bytes tuple = page_.bytes().subspan(pointer.position(), pointer.length());
    if (!is_possible_tuple(tuple)) {
      note(ProblemCode::tuple_header, "a tuple's header is impossible");
      if (!is_listed || !looks_like_tuple(tuple.data(), offset) || !mend_header_length(pointer))
        return false;
      remains_.bad_headers.insert(offset);
    } else if (!is_listed && !looks_like_tuple(tuple.data(), offset)) {
      return false;
    }
    keep(offset, pointer);
    return true;
  }

  // t_hoff follows from the number of columns, so a wrong one can be replaced.
  bool mend_header_length(LinePointer pointer) {
    std::byte* tuple = into_.data() + pointer.position();
    const std::size_t due = TupleHeader::read(tuple).due_length();
    if (due > pointer.length()) return false;
    store(tuple + tuple_field::kHeaderLength, static_cast<std::uint8_t>(due));
    return true;
  }

  void set_pointer(OffsetNumber offset, LinePointer pointer) {
    pointers_[offset] = pointer;
    last_ = std::max(last_, offset);
  }

  void keep(OffsetNumber offset, LinePointer pointer) {
    set_pointer(offset, pointer);
    starts_.set(pointer.position() / kMaxAlign);
    for (std::size_t done = 0; done < pointer.length(); done += kMaxAlign)
      covered_.set((pointer.position() + done) / kMaxAlign);
    lowest_ = std::min<std::size_t>(lowest_, pointer.position());
    ++remains_.kept;
  }

  // Zero unless a tuple with these columns starts there.
  std::size_t length_of_tuple(std::size_t position, std::span<const ColumnLayout> columns) const {
    const Bytes rest = page_.bytes().subspan(position);
    if (!is_possible_tuple(rest) || !looks_like_tuple(rest.data(), 0)) return 0;
    const TupleHeader header = TupleHeader::read(rest.data());
    const std::size_t count = header.mask2 & infomask2::kColumnCount;
    if (count > columns.size()) return 0;
    const std::size_t header_length = load<std::uint8_t>(&rest[tuple_field::kHeaderLength]);
    ValueCursor cursor(rest.subspan(tuple_field::kNullBitmap, header.null_bitmap_size()),
                       rest.subspan(header_length), count);
    try {
      for (const ColumnLayout layout : columns.first(count)) cursor.next(layout);
    } catch (const Damage&) {
      return 0;
    }
    const std::size_t length = header_length + cursor.position();
    return is_readable(position, length) ? length : 0;
  }

  // From the last in the page to the first.
  std::vector<LinePointer> find_tuples(std::span<const ColumnLayout> columns) const {
    std::vector<LinePointer> found;
    std::size_t position = align_up(has_header_ ? page_.upper() : kPageHeaderSize, kMaxAlign);
    while (position + kMinTupleSize <= kPageSize) {
      const std::size_t length =
          covered_[position / kMaxAlign] ? 0 : length_of_tuple(position, columns);
      if (length != 0) found.push_back(LinePointer::make(LineState::normal, position, length));
      position += align_up(std::max<std::size_t>(length, 1), kMaxAlign);
    }
    std::ranges::reverse(found);
    return found;
  }

  // Two versions of one transaction differ in t_cid or in t_xmax's flags, so the values decide.
  bool is_copy_of(OffsetNumber offset, LinePointer found) const {
    const LinePointer known = pointers_[offset];
    if (known.state() != LineState::normal || known.length() != found.length()) return false;
    const std::byte* first = page_.data() + known.position();
    const std::byte* second = page_.data() + found.position();
    constexpr std::size_t kSkipped = tuple_field::kNullBitmap;
    return TupleHeader::read(first).xmin == TupleHeader::read(second).xmin &&
           std::memcmp(first + kSkipped, second + kSkipped, found.length() - kSkipped) == 0;
  }

  OffsetNumber free_offset() const {
    for (OffsetNumber offset = 1; offset <= kMaxHeapOffset; ++offset) {
      if (pointers_[offset].state() == LineState::unused) return offset;
    }
    return 0;
  }

  PageView page_;
  BlockNumber block_;
  SectorSet unreadable_;
  Page& into_;
  bool has_header_;
  std::array<LinePointer, kMaxHeapOffset + 1> pointers_{};
  OffsetNumber last_ = 0;
  std::size_t lowest_ = kPageSize;  // where the first tuple that was kept starts
  Places starts_;
  Places covered_;
  PageRemains remains_;
};

}  // namespace

bool has_whole_tuples(PageView page) {
  Places starts;
  const OffsetNumber last = page.last_offset();
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (pointer.state() != LineState::normal) continue;
    if (!lies_in_page(pointer, page.upper()) || starts[pointer.position() / kMaxAlign] ||
        !is_possible_tuple({page.data() + pointer.position(), pointer.length()}))
      return false;
    starts[pointer.position() / kMaxAlign] = true;
  }
  return true;
}

PageRemains gather_remains(PageView page, BlockNumber block, SectorSet unreadable,
                           std::span<const ColumnLayout> columns, Page& into) {
  Gatherer gatherer(page, block, unreadable, into);
  gatherer.follow_pointers();
  if (!columns.empty()) gatherer.carve(columns);
  return gatherer.finish();
}

}  // namespace pgpvac::storage
