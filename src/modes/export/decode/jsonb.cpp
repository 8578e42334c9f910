// A jsonb container is a header, one entry per child, then the children's bytes. An object has
// all its keys first, then all its values. A lone scalar is wrapped in an array of one.
//
// The text is put together here, not in a JSON library's tree, because a jsonb number can have more
// digits than any machine type, and its strings are in the database's encoding.
#include <vector>

#include "base/byte_reader.hpp"
#include "format/varlena.hpp"
#include "modes/export/decode/decoder.hpp"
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

struct Child {
  Kind kind;
  Bytes bytes;
};

Damage malformed() {
  return bad_value("the jsonb value is malformed");
}

// Children never overlap, so no byte is decoded twice.
std::vector<Child> read_children(ByteReader& reader, std::size_t count) {
  ByteReader entries(reader.take(count * sizeof(std::uint32_t)), ProblemCode::tuple_data);
  ByteReader data(reader.rest(), ProblemCode::tuple_data);
  std::vector<Child> children;
  children.reserve(count);
  while (entries.remaining() > 0) {
    const auto entry = entries.read<std::uint32_t>();
    const auto kind = static_cast<Kind>((entry & kKindMask) >> kKindShift);
    const std::size_t end =
        (entry & kLengthMask) + ((entry & kHasOffset) != 0 ? 0 : data.position());
    if (kind == Kind::number || kind == Kind::container) data.align(kIntAlignment);
    if (end < data.position()) throw malformed();
    children.push_back({kind, data.take(end - data.position())});
  }
  return children;
}

// It does not recurse, so that no depth of nesting can overflow the call stack.
class JsonbDecoder {
 public:
  std::string decode(Bytes root) && {
    open(root);
    while (!open_.empty()) step(open_.back());
    return std::move(text_);
  }

 private:
  struct Container {
    Shape shape;
    std::size_t count;
    std::vector<Child> children;
    std::size_t written = 0;
  };

  void open(Bytes bytes) {
    ByteReader reader(bytes, ProblemCode::tuple_data);
    const auto header = reader.read<std::uint32_t>();
    const auto shape = static_cast<Shape>(header >> kShapeShift);
    const std::size_t count = header & kCountMask;
    if (shape == Shape::object) {
      text_ += '{';
    } else if (shape == Shape::array) {
      text_ += '[';
    } else if (shape != Shape::scalar || count != 1) {
      throw malformed();
    }
    open_.push_back(
        {shape, count, read_children(reader, count * (shape == Shape::object ? 2 : 1))});
  }

  void step(Container& container) {
    if (container.written == container.count) {
      if (container.shape != Shape::scalar) text_ += container.shape == Shape::object ? '}' : ']';
      open_.pop_back();
      return;
    }
    std::size_t index = container.written++;
    if (index > 0) text_ += ", ";
    if (container.shape == Shape::object) {
      if (container.children[index].kind != Kind::string) throw malformed();
      add(container.children[index]);
      text_ += ": ";
      index += container.count;
    }
    add(container.children[index]);
  }

  void add(Child child) {
    switch (child.kind) {
      case Kind::string:
        text_ += json_string(string_text(child.bytes));
        return;
      case Kind::number:
        text_ += numeric_text(Varlena(child.bytes).payload());
        // NaN and Infinity end in a letter. JSON has neither.
        if (text_.back() > '9') throw malformed();
        return;
      case Kind::is_false:
      case Kind::is_true:
        text_ += child.kind == Kind::is_true ? "true" : "false";
        return;
      case Kind::null:
        text_ += "null";
        return;
      case Kind::container:
        open(child.bytes);
        return;
    }
    throw malformed();
  }

  std::vector<Container> open_;
  std::string text_;
};

}  // namespace

std::string jsonb_text(Bytes bytes) {
  return JsonbDecoder().decode(bytes);
}

}  // namespace pgpvac::row_export
