// The types of the extension pgvector, whose names stand beside the definitions. A column's
// modifier is the number of dimensions.
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::size_t kMostElements = 16'000;  // VECTOR_MAX_DIM, HALFVEC_MAX_DIM, SPARSEVEC_MAX_NNZ
constexpr std::size_t kMostSparseDimensions = 1'000'000'000;  // SPARSEVEC_MAX_DIM
constexpr const char* kMalformedVector = "the vector is malformed";

void require_dimensions(std::size_t dimensions, std::size_t most, std::int32_t modifier) {
  if (dimensions == 0 || dimensions > most) refuse_value(kMalformedVector);
  if (modifier >= 0 && dimensions != static_cast<std::size_t>(modifier)) {
    refuse_value("the vector has another number of dimensions than its type");
  }
}

void append_element(float element, std::string& out) {
  if (!std::isfinite(element)) refuse_value("an element of the vector is not finite");
  append_float(out, element);
}

// IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = bits >> 10 & 0x1F;
    const int fraction = bits & 0x3FF;
    if (exponent == 0x1F) return INFINITY;
    const float size = exponent == 0
                           ? std::ldexp(static_cast<float>(fraction), -24)
                           : std::ldexp(static_cast<float>(fraction + 0x400), exponent - 25);
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

// Vector and HalfVector: the number of dimensions in 16 bits, 16 unused bits, and the elements.
template <typename Element>
void append_dense(Bytes bytes, std::string& out, std::int32_t modifier) {
  ByteReader reader = value_reader(bytes);
  const std::size_t dimensions = reader.read<std::uint16_t>();
  reader.skip(sizeof(std::uint16_t));
  require_dimensions(dimensions, kMostElements, modifier);
  if (reader.remaining() != dimensions * sizeof(Element)) refuse_value(kMalformedVector);
  for (std::size_t i = 0; i < dimensions; ++i) {
    out += i == 0 ? '[' : ',';
    append_element(static_cast<float>(reader.read<Element>()), out);
  }
  out += ']';
}

}  // namespace

void append_vector(Bytes bytes, std::string& out, std::int32_t modifier) {
  append_dense<float>(bytes, out, modifier);
}

void append_halfvec(Bytes bytes, std::string& out, std::int32_t modifier) {
  append_dense<Half>(bytes, out, modifier);
}

// SparseVector: the number of dimensions, the number of elements that are not zero, an unused word,
// those elements' indices in ascending order, and their values. The text counts indices from 1.
void append_sparsevec(Bytes bytes, std::string& out, std::int32_t modifier) {
  ByteReader reader = value_reader(bytes);
  const std::size_t dimensions = reader.read<std::uint32_t>();
  const std::size_t count = reader.read<std::uint32_t>();
  reader.skip(sizeof(std::uint32_t));
  require_dimensions(dimensions, kMostSparseDimensions, modifier);
  if (count > kMostElements) refuse_value(kMalformedVector);
  ByteReader indices = value_reader(reader.take(count * sizeof(std::uint32_t)));
  out += '{';
  for (std::size_t i = 0, previous = 0; i < count; ++i) {
    const std::size_t number = indices.read<std::uint32_t>() + std::size_t{1};
    if (number <= previous || number > dimensions) refuse_value(kMalformedVector);
    if (i > 0) out += ',';
    append_integer(out, number);
    out += ':';
    append_element(reader.read<float>(), out);
    previous = number;
  }
  out += "}/";
  append_integer(out, dimensions);
}

}  // namespace pgpvac::row_export
