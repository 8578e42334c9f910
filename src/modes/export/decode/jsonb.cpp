// A jsonb container is a header, one entry per child, then the children's bytes. An object has
// all its keys first, then all its values. A lone scalar is wrapped in an array of one.
//
//   header: 28 bits of count; bit 28 scalar, 29 object, 30 array
//   entry:  28 bits of length, or with bit 31 of end position; bits 28-30 the kind
#include <vector>

#include "base/byte_reader.hpp"
#include "format/varlena.hpp"
#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint32_t kLow28Bits = 0x0FFFFFFF;

enum class Kind : std::uint8_t { string, number, is_false, is_true, null, container };
enum class Shape : std::uint8_t { object = 2, array = 4, scalar = 5 };

struct Child {
  Kind kind;
  Bytes bytes;
};

Damage malformed() {
  return bad_value("the jsonb value is malformed");
}

// Children never overlap, so no byte is decoded twice.
std::vector<Child> read_children(ByteReader& reader, std::size_t count) {
  ByteReader entries(reader.take(count * 4), ProblemCode::tuple_data);
  ByteReader data(reader.rest(), ProblemCode::tuple_data);
  std::vector<Child> children;
  children.reserve(count);
  while (entries.remaining() > 0) {
    const auto entry = entries.read<std::uint32_t>();
    const auto kind = static_cast<Kind>(entry >> 28 & 7);
    const std::size_t end = (entry & kLow28Bits) + (entry >> 31 != 0 ? 0 : data.position());
    if (kind == Kind::number || kind == Kind::container) data.align(4);
    if (end < data.position()) throw malformed();
    children.push_back({kind, data.take(end - data.position())});
  }
  return children;
}

// Keeps its own stack, so that no depth of nesting can exhaust the process's.
class JsonWriter {
 public:
  std::string write(Bytes root) && {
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
    const auto shape = static_cast<Shape>(header >> 28);
    const std::size_t count = header & kLow28Bits;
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
        if (text_.back() > '9') throw malformed();  // JSON has neither NaN nor Infinity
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
  return JsonWriter().write(bytes);
}

}  // namespace pgpvac::row_export
