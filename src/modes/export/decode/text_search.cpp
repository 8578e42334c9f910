// tsvector and tsquery. The server's names beside the definitions are from tsearch/ts_type.h.
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/query_tree.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::size_t kLexemeLimit = 2047;  // MAXSTRLEN, which no lexeme reaches
constexpr unsigned kPositionBits = 14;      // of a WordEntryPos, with the weight above them
constexpr std::string_view kWeights = "DCBA";
constexpr const char* kMalformedSearch = "the text search value is malformed";

// The lexemes and positions that entries point to. They need not be in the order of the entries,
// but they do not overlap, so all that is read cannot be more than there is.
class LexemeArea {
 public:
  explicit LexemeArea(Bytes bytes) : bytes_(bytes), unread_(bytes.size()) {}

  Bytes take(std::size_t position, std::size_t size) {
    if (size > unread_ || position + size > bytes_.size()) refuse_value(kMalformedSearch);
    unread_ -= size;
    return bytes_.subspan(position, size);
  }

  void append_lexeme(std::size_t position, std::size_t size, std::string& out) {
    if (size == 0 || size >= kLexemeLimit)
      refuse_value("a lexeme has a length that the server cannot read");
    append_quoted(out, as_text(take(position, size)), '\'');
  }

 private:
  Bytes bytes_;
  std::size_t unread_;
};

// WordEntryPosVector: a count, and then that many positions.
void append_positions(LexemeArea& area, std::size_t start, std::string& out) {
  const std::size_t count = load_exactly<std::uint16_t>(area.take(start, sizeof(std::uint16_t)));
  ByteReader positions =
      value_reader(area.take(start + sizeof(std::uint16_t), count * sizeof(std::uint16_t)));
  for (std::size_t i = 0; i < count; ++i) {
    const unsigned bits = positions.read<std::uint16_t>();
    const unsigned position = bits & ((1U << kPositionBits) - 1);
    if (position == 0) refuse_value(kMalformedSearch);
    out += i == 0 ? ':' : ',';
    append_integer(out, position);
    if (bits != position) out += kWeights[bits >> kPositionBits];
  }
}

// QueryItem, which is either a QueryOperand or a QueryOperator.
struct QueryItem {
  static constexpr std::uint8_t kOperand = 1;   // QI_VAL
  static constexpr std::uint8_t kOperator = 2;  // QI_OPR
  static constexpr unsigned kLengthBits = 12;

  std::uint8_t type;
  std::uint8_t weights_or_operator;
  std::uint16_t prefix_or_distance;  // of which the flag for a prefix is only the low byte
  std::uint32_t checksum_or_left;
  std::uint32_t length_and_position;  // of an operand's lexeme
};

QueryNode read_operand(const QueryItem& item, LexemeArea& area) {
  QueryNode node;
  area.append_lexeme(item.length_and_position >> QueryItem::kLengthBits,
                     item.length_and_position & ((1U << QueryItem::kLengthBits) - 1), node.text);
  std::string flags = (item.prefix_or_distance & 0xFF) != 0 ? "*" : "";
  for (std::size_t bit = kWeights.size(); bit-- > 0;) {
    if ((item.weights_or_operator >> bit & 1) != 0) flags += kWeights[bit];
  }
  if (!flags.empty()) node.text += ':' + flags;
  return node;
}

QueryNode read_operator(const QueryItem& item) {
  enum class Operator : std::uint8_t { negation = 1, both, either, phrase };  // OP_NOT to OP_PHRASE
  switch (Operator{item.weights_or_operator}) {
    case Operator::negation:
      return {1, "!"};
    case Operator::both:
      return {2, " & "};
    case Operator::either:
      return {2, " | "};
    case Operator::phrase:
      if (item.prefix_or_distance > 1U << kPositionBits) break;  // MAXENTRYPOS
      return {2, " <" + std::to_string(item.prefix_or_distance) + "> "};
  }
  refuse_value(kMalformedSearch);
}

}  // namespace

// TSVectorData: a count, a WordEntry for each lexeme, and then the lexemes. From its lowest bit, an
// entry has a flag for positions, the length in 11 bits, and the place in 20.
void append_tsvector(Bytes bytes, std::string& out) {
  ByteReader reader = value_reader(bytes);
  ByteReader entries =
      value_reader(reader.take(reader.read<std::uint32_t>() * sizeof(std::uint32_t)));
  LexemeArea area(reader.rest());
  while (entries.remaining() > 0) {
    if (entries.position() > 0) out += ' ';
    const auto entry = entries.read<std::uint32_t>();
    const std::size_t length = entry >> 1 & kLexemeLimit;
    const std::size_t position = entry >> 12;
    area.append_lexeme(position, length, out);
    if ((entry & 1) != 0)
      append_positions(area, align_up(position + length, alignof(std::uint16_t)), out);
  }
}

// TSQueryData: a count, that many items, and then the lexemes.
void append_tsquery(Bytes bytes, std::string& out) {
  ByteReader reader = value_reader(bytes);
  const std::vector<QueryItem> items = reader.read_counted<QueryItem>();
  LexemeArea area(reader.rest());
  std::vector<QueryNode> nodes;
  nodes.reserve(items.size());
  for (const QueryItem& item : items) {
    if (item.type != QueryItem::kOperand && item.type != QueryItem::kOperator)
      refuse_value(kMalformedSearch);
    nodes.push_back(item.type == QueryItem::kOperand ? read_operand(item, area)
                                                     : read_operator(item));
  }
  append_query_tree(nodes, out);
}

}  // namespace pgpvac::row_export
