// A range (RangeType, rangetypes.h) is its type's OID, the bounds that it has, laid out as a
// tuple's values are, and a byte of flags.
//
// A multirange (MultirangeType, multirangetypes.h) is its type's OID, the number of ranges, an item
// that locates each range but the first, each range's flags, and then each range's bounds.
#include "format/varlena.hpp"
#include "modes/export/decode/containers.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr unsigned kEmptyRange = 0x01;      // RANGE_EMPTY
constexpr unsigned kLowerInclusive = 0x02;  // RANGE_LB_INC
constexpr unsigned kUpperInclusive = 0x04;  // RANGE_UB_INC
constexpr unsigned kNoLower = 0x08;         // RANGE_LB_INF
constexpr unsigned kNoUpper = 0x10;         // RANGE_UB_INF
constexpr unsigned kRangeFlags = 0x1F;

// An item has the distance from the range before it or, with this bit, from the first range.
constexpr std::uint32_t kItemIsOffset = 0x80000000;  // MULTIRANGE_ITEM_OFF_BIT

constexpr const char* kMalformedRange = "the range is malformed";

class RangeWriter {
 public:
  RangeWriter(std::string_view format, Member bound)
      : bound_(std::move(bound)),
        is_built_in_(!format.empty()),
        is_discrete_(format == "int4range" || format == "int8range" || format == "daterange") {}

  std::size_t alignment() const { return bound_.layout.alignment; }

  void append(unsigned flags, Bytes bounds, std::string& out) const {
    if (flags == kEmptyRange) {
      out += "empty";
      return;
    }
    if ((flags & ~kRangeFlags) != 0 || (flags & kEmptyRange) != 0) refuse_value(kMalformedRange);
    ValueCursor cursor({}, bounds, 2);
    const auto lower = (flags & kNoLower) != 0 ? std::nullopt : cursor.next(bound_.layout);
    const auto upper = (flags & kNoUpper) != 0 ? std::nullopt : cursor.next(bound_.layout);
    out += (flags & kLowerInclusive) != 0 ? '[' : '(';
    append_bound(lower, out);
    out += ',';
    append_bound(upper, out);
    out += (flags & kUpperInclusive) != 0 ? ']' : ')';

    if (is_built_in_ && lower && upper &&
        compare(*lower, *upper) == std::strong_ordering::greater) {
      refuse_value("the range's lower bound is above its upper bound");
    }
    // The server stores a discrete range as [a,b). To read another form it adds one to a bound,
    // which may overflow. Only an infinite date is left as it was.
    if (!is_discrete_) return;
    if (lower && (flags & kLowerInclusive) == 0) require_infinite_date(*lower, out);
    if (upper && (flags & kUpperInclusive) != 0) require_infinite_date(*upper, out);
  }

 private:
  void append_bound(std::optional<Bytes> stored, std::string& out) const {
    if (!stored) return;
    const std::size_t start = out.size();
    bound_.append(*stored, out);
    quoting_.apply(out, start);
  }

  void require_infinite_date(Bytes stored, std::string& out) const {
    const std::size_t start = out.size();
    bound_.append(stored, out);
    if (!out.ends_with("infinity")) refuse_value(kMalformedRange);
    out.resize(start);
  }

  // The subtypes of the built-in ranges are all stored as integers, except for numeric.
  std::strong_ordering compare(Bytes left, Bytes right) const {
    if (bound_.layout.length == ColumnLayout::kVarlena) {
      return compare_numerics(Varlena(left).inline_value(), Varlena(right).inline_value());
    }
    if (left.size() == sizeof(std::int32_t))
      return load_exactly<std::int32_t>(left) <=> load_exactly<std::int32_t>(right);
    return load_exactly<std::int64_t>(left) <=> load_exactly<std::int64_t>(right);
  }

  Member bound_;
  bool is_built_in_;
  bool is_discrete_;
  Quoting quoting_ = Quoting::of_range();
};

}  // namespace

Decoder range_decoder(std::string_view format, Member bound) {
  return Decoder([writer = RangeWriter(format, std::move(bound))](Bytes bytes, std::string& out) {
    if (bytes.size() <= sizeof(Oid)) refuse_value(kMalformedRange);
    writer.append(std::to_integer<unsigned>(bytes.back()),
                  bytes.first(bytes.size() - 1).subspan(sizeof(Oid)), out);
  });
}

Decoder multirange_decoder(std::string_view format, Member bound) {
  return Decoder([writer = RangeWriter(format, std::move(bound))](Bytes bytes, std::string& out) {
    ByteReader reader = value_reader(bytes);
    reader.skip(sizeof(Oid));
    const std::size_t count = reader.read<std::uint32_t>();
    const std::size_t start = out.size();
    out += '{';
    if (count > 0) {
      ByteReader items = value_reader(reader.take((count - 1) * sizeof(std::uint32_t)));
      const Bytes flags = reader.take(count);
      const std::size_t header_size = kVarlenaHeaderSize + reader.position();
      reader.skip(align_up(header_size, writer.alignment()) - header_size);
      ByteReader bounds = value_reader(reader.rest());
      for (std::size_t i = 0; i < count; ++i) {
        std::size_t size = bounds.remaining();
        if (i + 1 < count) {
          const auto item = items.read<std::uint32_t>();
          size = (item & kItemIsOffset) != 0 ? (item & ~kItemIsOffset) - bounds.position() : item;
        }
        if (i > 0) out += ',';
        writer.append(std::to_integer<unsigned>(flags[i]), bounds.take(size), out);
        require_loadable_length(out.size() - start);
      }
    }
    out += '}';
  });
}

}  // namespace pgpvac::row_export
