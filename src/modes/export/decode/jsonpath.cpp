// A jsonpath (JsonPath, jsonpath.h) is a word of flags, and then a tree of items. An item is a byte
// for its kind, padding to four bytes, the distance to the accessor that follows it, and then what
// its kind needs. Distances count from the item's first byte, and zero means none.
#include "format/varlena.hpp"
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint32_t kPathVersion = 1;   // JSONPATH_VERSION
constexpr std::uint32_t kLax = 0x80000000;  // JSONPATH_LAX
constexpr int kDeepestPath = 1000;

// What an item holds, and how it is written.
enum class Syntax {
  word,        // only its text
  current,     // the same, but only inside a filter
  last,        // the same, but only inside a subscript
  string,      // a length, and that many bytes
  number,      // a numeric
  boolean,     // a byte
  logic,       // the distances to two predicates
  infix,       // the distances to two expressions
  negation,    // the distance to a predicate
  is_unknown,  // likewise
  filter,      // likewise
  prefix,      // the distance to an expression
  method1,     // the distance to an argument, if it has one
  method2,     // the distances to two such arguments
  subscripts,  // a count, and for each subscript the distances to its two ends
  any_depth,   // the least and the greatest depth
  like_regex,  // flags, the distance to an expression, and a string
  impossible,
};

// Where in a path an item can stand.
enum class Role { primary, operation, predicate, accessor };

struct ItemKind {
  Role role;
  Syntax syntax;
  std::string_view text = {};
};

// By the values of JsonPathItemType.
constexpr auto kItemKinds = std::to_array<ItemKind>({
    {Role::primary, Syntax::word, "null"},                  // jpiNull
    {Role::primary, Syntax::string},                        // jpiString
    {Role::primary, Syntax::number},                        // jpiNumeric
    {Role::primary, Syntax::boolean},                       // jpiBool
    {Role::predicate, Syntax::logic, " && "},               // jpiAnd
    {Role::predicate, Syntax::logic, " || "},               // jpiOr
    {Role::predicate, Syntax::negation, "!"},               // jpiNot
    {Role::predicate, Syntax::is_unknown, " is unknown"},   // jpiIsUnknown
    {Role::predicate, Syntax::infix, " == "},               // jpiEqual
    {Role::predicate, Syntax::infix, " != "},               // jpiNotEqual
    {Role::predicate, Syntax::infix, " < "},                // jpiLess
    {Role::predicate, Syntax::infix, " > "},                // jpiGreater
    {Role::predicate, Syntax::infix, " <= "},               // jpiLessOrEqual
    {Role::predicate, Syntax::infix, " >= "},               // jpiGreaterOrEqual
    {Role::operation, Syntax::infix, " + "},                // jpiAdd
    {Role::operation, Syntax::infix, " - "},                // jpiSub
    {Role::operation, Syntax::infix, " * "},                // jpiMul
    {Role::operation, Syntax::infix, " / "},                // jpiDiv
    {Role::operation, Syntax::infix, " % "},                // jpiMod
    {Role::operation, Syntax::prefix, "+"},                 // jpiPlus
    {Role::operation, Syntax::prefix, "-"},                 // jpiMinus
    {Role::accessor, Syntax::word, "[*]"},                  // jpiAnyArray
    {Role::accessor, Syntax::word, ".*"},                   // jpiAnyKey
    {Role::accessor, Syntax::subscripts},                   // jpiIndexArray
    {Role::accessor, Syntax::any_depth, ".**"},             // jpiAny
    {Role::accessor, Syntax::string, "."},                  // jpiKey
    {Role::primary, Syntax::current, "@"},                  // jpiCurrent
    {Role::primary, Syntax::word, "$"},                     // jpiRoot
    {Role::primary, Syntax::string, "$"},                   // jpiVariable
    {Role::accessor, Syntax::filter, "?"},                  // jpiFilter
    {Role::predicate, Syntax::prefix, "exists "},           // jpiExists
    {Role::accessor, Syntax::word, ".type()"},              // jpiType
    {Role::accessor, Syntax::word, ".size()"},              // jpiSize
    {Role::accessor, Syntax::word, ".abs()"},               // jpiAbs
    {Role::accessor, Syntax::word, ".floor()"},             // jpiFloor
    {Role::accessor, Syntax::word, ".ceiling()"},           // jpiCeiling
    {Role::accessor, Syntax::word, ".double()"},            // jpiDouble
    {Role::accessor, Syntax::method1, ".datetime"},         // jpiDatetime
    {Role::accessor, Syntax::word, ".keyvalue()"},          // jpiKeyValue
    {Role::accessor, Syntax::impossible},                   // jpiSubscript, which is never stored
    {Role::primary, Syntax::last, "last"},                  // jpiLast
    {Role::predicate, Syntax::infix, " starts with "},      // jpiStartsWith
    {Role::predicate, Syntax::like_regex, " like_regex "},  // jpiLikeRegex
    {Role::accessor, Syntax::word, ".bigint()"},            // jpiBigint
    {Role::accessor, Syntax::word, ".boolean()"},           // jpiBoolean
    {Role::accessor, Syntax::word, ".date()"},              // jpiDate
    {Role::accessor, Syntax::method2, ".decimal"},          // jpiDecimal
    {Role::accessor, Syntax::word, ".integer()"},           // jpiInteger
    {Role::accessor, Syntax::word, ".number()"},            // jpiNumber
    {Role::accessor, Syntax::word, ".string()"},            // jpiStringFunc
    {Role::accessor, Syntax::method1, ".time"},             // jpiTime
    {Role::accessor, Syntax::method1, ".time_tz"},          // jpiTimeTz
    {Role::accessor, Syntax::method1, ".timestamp"},        // jpiTimestamp
    {Role::accessor, Syntax::method1, ".timestamp_tz"},     // jpiTimestampTz
});

// The value of jpiDatetime. It was put in the middle, which raised the values after it by one.
constexpr std::size_t kDatetimeKind = 37;
static_assert(kItemKinds[kDatetimeKind].text == ".datetime");

// The letter for each bit of a like_regex's flags, from JSP_REGEX_ICASE to JSP_REGEX_QUOTE.
constexpr std::string_view kRegexFlags = "ismxq";

// The server stores the items in the order in which they are written, so one reader goes through
// them, and each distance is only checked. That way no byte is decoded twice.
class JsonpathWriter {
 public:
  JsonpathWriter(Bytes items, std::string& out, const Version& version)
      : reader_(value_reader(items)), out_(out), version_(version), start_(out.size()) {}

  void write() { write_path(Wanted::either, Parentheses::no); }

 private:
  enum class Wanted { expression, predicate, either };
  enum class Parentheses { no, around_operators };

  struct Item {
    const ItemKind& kind;
    std::size_t position;
    std::uint32_t next;
  };

  static void require(bool holds) {
    if (!holds) refuse_value("the jsonpath value is malformed");
  }

  std::uint32_t word() { return reader_.read<std::uint32_t>(); }

  Item read_item() {
    const std::size_t position = reader_.position();
    std::size_t kind = reader_.read<std::uint8_t>();
    if (kind >= kDatetimeKind && !version_.jsonpath_has_datetime()) ++kind;
    require(kind < kItemKinds.size());
    reader_.align(sizeof(std::uint32_t));
    return {kItemKinds[kind], position, word()};
  }

  std::string_view read_string() {
    const Bytes text = reader_.take(word());
    reader_.skip(1);  // its terminator
    return as_text(text);
  }

  // An item and the accessors that follow it. All recursion goes through here.
  void write_path(Wanted wanted, Parentheses parentheses) {
    require(++depth_ <= kDeepestPath);
    const Item head = read_item();
    const bool is_predicate = head.kind.role == Role::predicate && head.next == 0;
    require(head.kind.role != Role::accessor &&
            (wanted == Wanted::either || is_predicate == (wanted == Wanted::predicate)));
    const bool is_operator = head.kind.role != Role::primary;
    const bool enclosed = head.next != 0
                              ? is_operator || head.kind.syntax == Syntax::number
                              : is_operator && parentheses == Parentheses::around_operators;
    if (enclosed) out_ += '(';
    write_item(head);
    if (enclosed) out_ += ')';
    for (std::size_t next = head.position + head.next, last = head.position; next != last;) {
      require(next == reader_.position());
      const Item accessor = read_item();
      require(accessor.kind.role == Role::accessor);
      write_item(accessor);
      last = next;
      next += accessor.next;
    }
    require_loadable_length(out_.size() - start_);
    --depth_;
  }

  void write_operand(const Item& item, std::uint32_t distance, Wanted wanted,
                     Parentheses parentheses = Parentheses::no) {
    require(item.position + distance == reader_.position());
    write_path(wanted, parentheses);
  }

  void write_enclosed_operand(const Item& item, Wanted wanted) {
    out_ += '(';
    write_operand(item, word(), wanted);
    out_ += ')';
  }

  void write_item(const Item& item) {
    const auto& [role, syntax, text] = item.kind;
    switch (syntax) {
      case Syntax::logic:
        return write_infix(item, Wanted::predicate);
      case Syntax::infix:
        return write_infix(item, Wanted::expression);
      case Syntax::like_regex:
        return write_like_regex(item);
      case Syntax::is_unknown:
        write_enclosed_operand(item, Wanted::predicate);
        out_ += text;
        return;
      default:
        out_ += text;
        write_after_text(item);
    }
  }

  void write_after_text(const Item& item) {
    switch (item.kind.syntax) {
      case Syntax::current:
        return require(filters_ > 0);
      case Syntax::last:
        return require(subscripts_ > 0);
      case Syntax::string:
        return append_jsonb_string(out_, read_string());
      case Syntax::number: {
        const Varlena number(reader_.rest());
        reader_.skip(number.bytes().size());
        return append_finite_numeric(number.payload(), out_);
      }
      case Syntax::boolean:
        out_ += reader_.read<std::uint8_t>() != 0 ? "true" : "false";
        return;
      case Syntax::negation:
        return write_enclosed_operand(item, Wanted::predicate);
      case Syntax::filter:
        ++filters_;
        write_enclosed_operand(item, Wanted::predicate);
        --filters_;
        return;
      case Syntax::prefix:
        return write_enclosed_operand(item, Wanted::expression);
      case Syntax::method1:
      case Syntax::method2:
        return write_arguments(item);
      case Syntax::subscripts:
        return write_subscripts(item);
      case Syntax::any_depth:
        return write_depths();
      default:
        require(item.kind.syntax == Syntax::word);
    }
  }

  void write_infix(const Item& item, Wanted operands) {
    const std::uint32_t left = word();
    const std::uint32_t right = word();
    write_operand(item, left, operands, Parentheses::around_operators);
    out_ += item.kind.text;
    write_operand(item, right, operands, Parentheses::around_operators);
  }

  void write_like_regex(const Item& item) {
    const std::uint32_t flags = word();
    const std::uint32_t operand = word();
    const std::string_view pattern = read_string();
    write_operand(item, operand, Wanted::expression, Parentheses::around_operators);
    out_ += item.kind.text;
    append_jsonb_string(out_, pattern);
    if (flags == 0) return;
    require(flags >> kRegexFlags.size() == 0);
    out_ += " flag \"";
    for (std::size_t bit = 0; bit < kRegexFlags.size(); ++bit) {
      if ((flags >> bit & 1) != 0) out_ += kRegexFlags[bit];
    }
    out_ += '"';
  }

  void write_arguments(const Item& item) {
    const std::uint32_t first = word();
    const std::uint32_t second = item.kind.syntax == Syntax::method2 ? word() : 0;
    out_ += '(';
    if (first != 0) write_operand(item, first, Wanted::expression);
    if (second != 0) {
      out_ += ',';
      write_operand(item, second, Wanted::expression);
    }
    out_ += ')';
  }

  void write_subscripts(const Item& item) {
    using Ends = std::array<std::uint32_t, 2>;
    const std::vector<Ends> subscripts = reader_.read_counted<Ends>();
    require(!subscripts.empty());
    ++subscripts_;
    char before = '[';
    for (const auto [from, to] : subscripts) {
      out_ += before;
      before = ',';
      write_operand(item, from, Wanted::expression);
      if (to == 0) continue;
      out_ += " to ";
      write_operand(item, to, Wanted::expression);
    }
    out_ += ']';
    --subscripts_;
  }

  void write_depths() {
    for (const std::string_view before : {"{", " to "}) {
      out_ += before;
      const std::uint32_t depth = word();
      if (depth == UINT32_MAX) {
        out_ += "last";
      } else {
        require(depth <= INT32_MAX);
        append_integer(out_, depth);
      }
    }
    out_ += '}';
  }

  ByteReader reader_;
  std::string& out_;
  const Version& version_;
  std::size_t start_;
  // How many paths, filters and subscripts the current item is inside.
  int depth_ = 0;
  int filters_ = 0;
  int subscripts_ = 0;
};

}  // namespace

void append_jsonpath(Bytes bytes, std::string& out, const Version& version) {
  ByteReader reader = value_reader(bytes);
  const auto header = reader.read<std::uint32_t>();
  if ((header & ~kLax) != kPathVersion) refuse_value("the jsonpath value has an unknown version");
  if ((header & kLax) == 0) out += "strict ";
  JsonpathWriter(reader.rest(), out, version).write();
}

}  // namespace pgpvac::row_export
