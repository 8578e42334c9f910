// A heap tuple (htup_details.h): a header, a null bitmap if it has NULLs, padding, an OID if its
// table has those, and the values.
#pragma once

#include <optional>

#include "format/page.hpp"

namespace pgpvac {

inline constexpr OffsetNumber kMaxHeapOffset = 291;  // MaxHeapTuplesPerPage
inline constexpr std::size_t kMinTupleSize = 24;     // MAXALIGN(SizeofHeapTupleHeader)

// The offsets of the fields of HeapTupleHeaderData.
namespace tuple_field {
inline constexpr std::size_t kXmin = 0;           // t_xmin
inline constexpr std::size_t kXmax = 4;           // t_xmax
inline constexpr std::size_t kXvac = 8;           // t_xvac, which shares its place with t_cid
inline constexpr std::size_t kCommand = 8;        // t_cid
inline constexpr std::size_t kCtid = 12;          // t_ctid
inline constexpr std::size_t kInfomask2 = 18;     // t_infomask2
inline constexpr std::size_t kInfomask = 20;      // t_infomask
inline constexpr std::size_t kHeaderLength = 22;  // t_hoff
inline constexpr std::size_t kNullBitmap = 23;    // t_bits
}  // namespace tuple_field

namespace infomask {
inline constexpr std::uint16_t kHasNulls = 0x0001;       // HEAP_HASNULL
inline constexpr std::uint16_t kHasVarWidth = 0x0002;    // HEAP_HASVARWIDTH
inline constexpr std::uint16_t kHasExternal = 0x0004;    // HEAP_HASEXTERNAL
inline constexpr std::uint16_t kHasOid = 0x0008;         // HEAP_HASOID, before 12
inline constexpr std::uint16_t kComboCid = 0x0020;       // HEAP_COMBOCID
inline constexpr std::uint16_t kKeyShareLock = 0x0010;   // HEAP_XMAX_KEYSHR_LOCK
inline constexpr std::uint16_t kExclusiveLock = 0x0040;  // HEAP_XMAX_EXCL_LOCK
inline constexpr std::uint16_t kLockOnly = 0x0080;       // HEAP_XMAX_LOCK_ONLY
inline constexpr std::uint16_t kXminCommitted = 0x0100;  // HEAP_XMIN_COMMITTED
inline constexpr std::uint16_t kXminInvalid = 0x0200;    // HEAP_XMIN_INVALID
inline constexpr std::uint16_t kXmaxCommitted = 0x0400;  // HEAP_XMAX_COMMITTED
inline constexpr std::uint16_t kXmaxInvalid = 0x0800;    // HEAP_XMAX_INVALID
inline constexpr std::uint16_t kXmaxIsMulti = 0x1000;    // HEAP_XMAX_IS_MULTI
inline constexpr std::uint16_t kUpdated = 0x2000;        // HEAP_UPDATED
inline constexpr std::uint16_t kMovedOff = 0x4000;  // HEAP_MOVED_OFF, by VACUUM FULL before 9.0
inline constexpr std::uint16_t kMovedIn = 0x8000;   // HEAP_MOVED_IN, likewise

inline constexpr std::uint16_t kXminFrozen = kXminCommitted | kXminInvalid;  // HEAP_XMIN_FROZEN
inline constexpr std::uint16_t kLockMode = kKeyShareLock | kExclusiveLock;   // HEAP_LOCK_MASK
inline constexpr std::uint16_t kMoved = kMovedOff | kMovedIn;                // HEAP_MOVED
inline constexpr std::uint16_t kXmaxBits =
    kXmaxCommitted | kXmaxInvalid | kXmaxIsMulti | kLockMode | kLockOnly;  // HEAP_XMAX_BITS
}  // namespace infomask

namespace infomask2 {
inline constexpr std::uint16_t kColumnCount = 0x07FF;  // HEAP_NATTS_MASK
inline constexpr std::uint16_t kKeysUpdated = 0x2000;  // HEAP_KEYS_UPDATED
inline constexpr std::uint16_t kHotUpdated = 0x4000;   // HEAP_HOT_UPDATED
inline constexpr std::uint16_t kHeapOnly = 0x8000;     // HEAP_ONLY_TUPLE
}  // namespace infomask2

// The fields that decide a tuple's visibility.
struct TupleHeader {
  Xid xmin;
  Xid xmax;                 // or a multixact
  std::uint16_t mask2 = 0;  // t_infomask2
  std::uint16_t mask = 0;   // t_infomask

  static TupleHeader read(const std::byte* tuple) {
    return {load<Xid>(tuple + tuple_field::kXmin), load<Xid>(tuple + tuple_field::kXmax),
            load<std::uint16_t>(tuple + tuple_field::kInfomask2),
            load<std::uint16_t>(tuple + tuple_field::kInfomask)};
  }
  // Leaves xmin alone: freezing only sets bits.
  void write(std::byte* tuple) const {
    store(tuple + tuple_field::kXmax, xmax);
    store(tuple + tuple_field::kInfomask2, std::array{mask2, mask});
  }

  bool has(std::uint16_t bits) const { return (mask & bits) != 0; }
  bool xmin_frozen() const { return (mask & infomask::kXminFrozen) == infomask::kXminFrozen; }
  bool heap_only() const { return (mask2 & infomask2::kHeapOnly) != 0; }
  bool hot_updated() const { return (mask2 & infomask2::kHotUpdated) != 0; }
  // The test with which the server follows an update chain. It reads a frozen tuple's xmin as
  // FrozenTransactionId, so such a tuple never matches the xmax of the version before it.
  bool inserted_by(Xid xid) const { return !xmin_frozen() && xmin == xid; }
  MultiXactId multixact() const { return {xmax.value}; }
  // HEAP_XMAX_IS_LOCKED_ONLY. Before 9.3, an exclusive lock set only HEAP_XMAX_EXCL_LOCK.
  bool xmax_only_locks() const {
    using namespace infomask;
    return has(kLockOnly) || (mask & (kXmaxIsMulti | kLockMode)) == kExclusiveLock;
  }
  // HEAP_LOCKED_UPGRADED: a share lock from before 9.3. pg_upgrade did not keep its multixact, so
  // that must never be looked up.
  bool locked_before_upgrade() const {
    using namespace infomask;
    return (mask & (kXmaxIsMulti | kLockOnly | kLockMode)) == (kXmaxIsMulti | kLockOnly);
  }

  std::size_t null_bitmap_size() const {
    return has(infomask::kHasNulls) ? divide_up(mask2 & infomask2::kColumnCount, 8) : 0;
  }
  // The t_hoff that follows from these fields.
  std::size_t due_length() const {
    return align_up(
        tuple_field::kNullBitmap + null_bitmap_size() + (has(infomask::kHasOid) ? sizeof(Oid) : 0),
        kMaxAlign);
  }
  // The server finds the values through t_hoff alone, so kHasOid does no harm without room for one.
  bool may_have_length(std::size_t length) const {
    return length == align_up(tuple_field::kNullBitmap + null_bitmap_size(), kMaxAlign) ||
           length == due_length();
  }

  // As if nobody had ever locked, updated or deleted the tuple.
  TupleHeader without_xmax() const {
    using namespace infomask;
    return {xmin,
            {},
            static_cast<std::uint16_t>(mask2 & ~(infomask2::kHotUpdated | infomask2::kKeysUpdated)),
            static_cast<std::uint16_t>((mask & ~kXmaxBits) | kXmaxInvalid)};
  }
  friend bool operator==(const TupleHeader&, const TupleHeader&) = default;
};

class HeapTuple {
 public:
  // Damage unless the line pointer and the header's length are possible.
  HeapTuple(PageView page, OffsetNumber offset) : bytes_(page.item(offset, kMinTupleSize)) {
    const std::size_t length = header_length();
    if (length % kMaxAlign != 0 || length < kMinTupleSize || length > bytes_.size())
      throw_bad_header(offset);
  }

  Bytes bytes() const { return bytes_; }
  TupleHeader header() const { return TupleHeader::read(bytes_.data()); }
  Xid xvac() const { return load<Xid>(bytes_.data() + tuple_field::kXvac); }
  Tid ctid() const { return load_tid(bytes_.data() + tuple_field::kCtid); }
  std::size_t column_count() const { return header().mask2 & infomask2::kColumnCount; }
  std::size_t header_length() const {
    return load<std::uint8_t>(bytes_.data() + tuple_field::kHeaderLength);
  }
  Bytes values() const { return bytes_.subspan(header_length()); }
  // Nothing unless the header ends with one.
  std::optional<Oid> oid() const {
    if (!header().has(infomask::kHasOid) || header_length() < header().due_length())
      return std::nullopt;
    return load<Oid>(values().data() - sizeof(Oid));
  }

 private:
  [[noreturn]] void throw_bad_header(OffsetNumber offset) const;

  Bytes bytes_;
};

// pg_attribute's attlen and attalign, the latter in bytes.
struct ColumnLayout {
  static constexpr std::int16_t kVarlena = -1;
  static constexpr std::int16_t kCString = -2;

  std::int16_t length = 0;
  std::uint8_t alignment = 1;
};

// The size of the value that `rest` starts with. It may be more than `rest` holds.
std::size_t stored_size(ColumnLayout layout, Bytes rest);

// A clear bit means NULL. Without a bitmap, no value is NULL.
inline bool is_null_in(Bytes bitmap, std::size_t index) {
  return !bitmap.empty() && (std::to_integer<int>(bitmap[index / 8]) >> index % 8 & 1) == 0;
}

// Steps through a tuple's values. Whatever does not fit is Damage.
class ValueCursor {
 public:
  explicit ValueCursor(const HeapTuple& tuple);
  // For an index tuple, whose values are laid out alike. The bitmap may be empty.
  ValueCursor(Bytes null_bitmap, Bytes values, std::size_t column_count)
      : null_bitmap_(null_bitmap), values_(values), column_count_(column_count) {}

  // Whether the tuple holds a value in that column, counted from zero.
  bool has(std::size_t column) const {
    return column < column_count_ && !is_null_in(null_bitmap_, column);
  }
  // How many bytes the values so far take.
  std::size_t position() const { return position_; }

  // Whether the remaining columns were added after the tuple was written.
  bool at_end() const { return column_ >= column_count_; }
  // Nothing for NULL, and past the end. A varlena comes with its header.
  std::optional<Bytes> next(ColumnLayout layout);
  // Steps over leading columns that are never NULL and whose size in bytes is known.
  void skip_fixed(std::size_t columns, std::size_t bytes);

 private:
  Bytes null_bitmap_;
  Bytes values_;
  std::size_t column_count_;
  std::size_t column_ = 0;
  std::size_t position_ = 0;
};

// Damage unless the tuple's flags go together, and its header is just as long as they make it.
void verify_tuple_header(const HeapTuple& tuple, OffsetNumber offset);
// Whether bytes that no line pointer leads to would pass that test.
bool is_possible_tuple(Bytes bytes);

// Damage unless a page that passed verify_page() has a heap page's shape.
void verify_heap_page(PageView page);

}  // namespace pgpvac
