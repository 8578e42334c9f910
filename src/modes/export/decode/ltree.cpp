// The types of the extension ltree. The server's names beside the definitions are from
// contrib/ltree/ltree.h. Headers and labels are padded to eight bytes, which count from the varlena
// header.
#include <algorithm>

#include "format/page.hpp"
#include "format/varlena.hpp"
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/query_tree.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

constexpr const char* kMalformedLtree = "the ltree value is malformed";

// The sign for each bit of a label's flags: LVAR_ANYEND, LVAR_INCASE and LVAR_SUBLEXEME.
constexpr std::string_view kLabelSigns = "*@%";

// Which characters beyond ASCII are letters depends on the reader's locale.
void append_label(Bytes label, unsigned flags, std::string& out) {
  const auto is_allowed = [](unsigned char one) {
    const int lower = one | 0x20;
    return one >= 0x80 || (lower >= 'a' && lower <= 'z') || (one >= '0' && one <= '9') ||
           one == '_' || one == '-';
  };
  if (label.empty() || !std::ranges::all_of(as_text(label), is_allowed))
    refuse_value(kMalformedLtree);
  out += as_text(label);
  for (std::size_t bit = 0; bit < kLabelSigns.size(); ++bit) {
    if ((flags >> bit & 1) != 0) out += kLabelSigns[bit];
  }
}

// The levels that follow a header of `header_size` bytes, which starts with their number.
std::pair<std::size_t, ByteReader> read_levels(Bytes bytes, std::size_t header_size) {
  ByteReader reader = value_reader(bytes);
  const auto count = load<std::uint16_t>(reader.take(header_size - kVarlenaHeaderSize).data());
  return {count, value_reader(reader.rest())};
}

// lquery_level, with its padding.
struct QueryLevel {
  static constexpr unsigned kNegated = 0x10;  // LQL_NOT
  static constexpr unsigned kCounted = 0x20;  // LQL_COUNT

  std::uint16_t size;  // with the variants
  std::uint16_t flags;
  std::uint16_t variants;  // zero for "*"
  std::uint16_t least;
  std::uint16_t most;
  std::array<std::uint16_t, 3> padding;
};

// lquery_variant: a checksum, the label's length, its flags, and the label. The header takes seven
// bytes, but the next variant lies as if it took eight.
void append_variants(ByteReader variants, std::size_t count, std::string& out) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t start = variants.position();
    variants.skip(sizeof(std::uint32_t));
    const std::size_t length = variants.read<std::uint16_t>();
    const unsigned flags = variants.read<std::uint8_t>();
    if (i > 0) out += '|';
    append_label(variants.take(length), flags, out);
    if (i + 1 < count)
      variants.skip(start + kMaxAlign + align_up(length, kMaxAlign) - variants.position());
  }
}

// ITEM
struct TextQueryItem {
  static constexpr std::uint16_t kWord = 2;      // VAL
  static constexpr std::uint16_t kOperator = 3;  // OPR

  std::uint16_t type;
  std::uint16_t left;
  std::int32_t checksum_or_operator;
  std::uint8_t flags;
  std::uint8_t length;
  std::uint16_t position;
};

}  // namespace

// Each level is its label's length in 16 bits, and the label.
void append_ltree(Bytes bytes, std::string& out) {
  auto [count, levels] = read_levels(bytes, kMaxAlign);  // LTREE_HDRSIZE
  for (std::size_t i = 0; i < count; ++i) {
    levels.align(kMaxAlign);
    if (i > 0) out += '.';
    append_label(levels.take(levels.read<std::uint16_t>()), 0, out);
  }
}

void append_lquery(Bytes bytes, std::string& out) {
  auto [count, levels] = read_levels(bytes, 2 * kMaxAlign);  // LQUERY_HDRSIZE
  if (count == 0) refuse_value(kMalformedLtree);
  for (std::size_t i = 0; i < count; ++i) {
    levels.align(kMaxAlign);
    const auto level = levels.read<QueryLevel>();
    if (i > 0) out += '.';
    if (level.variants == 0) {
      out += '*';
    } else if ((level.flags & QueryLevel::kNegated) != 0) {
      out += '!';
    }
    append_variants(value_reader(levels.take(level.size - sizeof level)), level.variants, out);
    if (level.variants > 0 && (level.flags & QueryLevel::kCounted) == 0) continue;
    if (level.least > level.most) refuse_value(kMalformedLtree);
    out += '{';
    append_integer(out, level.least);
    out += ',';
    if (level.most < UINT16_MAX) append_integer(out, level.most);  // LTREE_MAX_LEVELS is no limit
    out += '}';
  }
}

// A count, that many items, and then the words.
void append_ltxtquery(Bytes bytes, std::string& out) {
  ByteReader reader = value_reader(bytes);
  std::vector<QueryNode> nodes;
  for (const TextQueryItem& item : reader.read_counted<TextQueryItem>()) {
    const std::int32_t sign = item.type == TextQueryItem::kOperator ? item.checksum_or_operator : 0;
    if (item.type == TextQueryItem::kWord) {
      ByteReader words = value_reader(reader.rest());
      words.skip(item.position);
      append_label(words.take(item.length), item.flags, nodes.emplace_back().text);
    } else if (sign == '!') {
      nodes.push_back({1, "!"});
    } else if (sign == '&' || sign == '|') {
      nodes.push_back({2, sign == '&' ? " & " : " | "});
    } else {
      refuse_value(kMalformedLtree);
    }
  }
  if (nodes.empty()) refuse_value(kMalformedLtree);
  append_query_tree(nodes, out);
}

}  // namespace pgpvac::row_export
