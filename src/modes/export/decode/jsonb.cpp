// A jsonb container is a header, one entry per child, then the children's bytes. An object has
// all its keys first, then all its values. A lone scalar is wrapped in an array of one.
//
// The text is put together here, not in a JSON library's tree, because a jsonb number can have more
// digits than any machine type, and its strings are in the database's encoding.
#include <vector>

#include "format/varlena.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

// A container's header has the count in its low bits, and its Shape above them.
constexpr std::uint32_t kCountMask = 0x0FFFFFFF;  // JB_CMASK, jsonb.h
constexpr unsigned kShapeShift = 28;
enum class Shape : std::uint8_t {
  object = 2,  // JB_FOBJECT
  array = 4,   // JB_FARRAY
  scalar = 5,  // JB_FSCALAR | JB_FARRAY
};

// An entry (JEntry) has the child's length in its low bits or, with kHasOffset, where it ends.
constexpr std::uint32_t kLengthMask = 0x0FFFFFFF;  // JENTRY_OFFLENMASK
constexpr std::uint32_t kKindMask = 0x70000000;    // JENTRY_TYPEMASK
constexpr std::uint32_t kHasOffset = 0x80000000;   // JENTRY_HAS_OFF
constexpr unsigned kKindShift = 28;
enum class Kind : std::uint8_t {
  string,     // JENTRY_ISSTRING
  number,     // JENTRY_ISNUMERIC
  is_false,   // JENTRY_ISBOOL_FALSE
  is_true,    // JENTRY_ISBOOL_TRUE
  null,       // JENTRY_ISNULL
  container,  // JENTRY_ISCONTAINER
};
constexpr std::size_t kIntAlignment = 4;  // ALIGNOF_INT

constexpr const char* kMalformedJsonb = "the jsonb value is malformed";

struct Child {
  Kind kind;
  Bytes bytes;
};

// Steps through consecutive children of a container. They never overlap, so no byte is decoded
// twice.
struct ChildCursor {
  const std::byte* entry = nullptr;
  Bytes data;  // of all children
  std::size_t position = 0;

  Child next() {
    const auto bits = load<std::uint32_t>(entry);
    entry += sizeof bits;
    const auto kind = static_cast<Kind>((bits & kKindMask) >> kKindShift);
    const bool aligned = kind == Kind::number || kind == Kind::container;
    const std::size_t start = aligned ? align_up(position, kIntAlignment) : position;
    position = (bits & kLengthMask) + ((bits & kHasOffset) != 0 ? 0 : position);
    if (position < start || position > data.size()) refuse_value(kMalformedJsonb);
    return {kind, data.subspan(start, position - start)};
  }
};

struct OpenContainer {
  Shape shape;
  std::size_t count;
  std::size_t written = 0;
  ChildCursor keys;
  ChildCursor values;
};

// It does not recurse, so that no depth of nesting can overflow the call stack.
class JsonbWriter {
 public:
  JsonbWriter(std::vector<OpenContainer>& stack, std::string& out) : open_(stack), out_(out) {}

  void write(Bytes root) {
    const std::size_t start = out_.size();
    open_.clear();
    open(root);
    while (!open_.empty()) {
      step(open_.back());
      require_loadable_length(out_.size() - start);
    }
  }

 private:
  void open(Bytes bytes) {
    ByteReader reader = value_reader(bytes);
    const auto header = reader.read<std::uint32_t>();
    const auto shape = static_cast<Shape>(header >> kShapeShift);
    const std::size_t count = header & kCountMask;
    const std::size_t key_count = shape == Shape::object ? count : 0;
    if (shape == Shape::object || shape == Shape::array) {
      out_ += shape == Shape::object ? '{' : '[';
    } else if (shape != Shape::scalar || count != 1) {
      refuse_value(kMalformedJsonb);
    }
    const Bytes entries = reader.take((key_count + count) * sizeof(std::uint32_t));
    const ChildCursor keys{entries.data(), reader.rest()};
    ChildCursor values = keys;
    for (std::size_t i = 0; i < key_count; ++i) {
      if (values.next().kind != Kind::string) refuse_value(kMalformedJsonb);
    }
    open_.push_back({shape, count, 0, keys, values});
  }

  void step(OpenContainer& container) {
    if (container.written == container.count) {
      if (container.shape != Shape::scalar) out_ += container.shape == Shape::object ? '}' : ']';
      open_.pop_back();
      return;
    }
    if (container.written++ > 0) add_punctuation(',');
    if (container.shape == Shape::object) {
      append_jsonb_string(out_, as_text(container.keys.next().bytes));
      add_punctuation(':');
    }
    add(container.values.next());
  }

  void add_punctuation(char mark) {
    out_ += mark;
    out_ += ' ';
  }

  void add(Child child) {
    switch (child.kind) {
      case Kind::string:
        return append_jsonb_string(out_, as_text(child.bytes));
      case Kind::number:
        return append_finite_numeric(Varlena(child.bytes).payload(), out_);
      case Kind::is_false:
      case Kind::is_true:
        out_ += child.kind == Kind::is_true ? "true" : "false";
        return;
      case Kind::null:
        out_ += "null";
        return;
      case Kind::container:
        return open(child.bytes);
    }
    refuse_value(kMalformedJsonb);
  }

  std::vector<OpenContainer>& open_;
  std::string& out_;
};

}  // namespace

void append_jsonb(Bytes bytes, std::string& out) {
  thread_local std::vector<OpenContainer> stack;  // kept, so that a value allocates nothing
  JsonbWriter(stack, out).write(bytes);
}

}  // namespace pgpvac::row_export
