#include "format/varlena.hpp"

#include <lz4.h>

#include "base/byte_reader.hpp"
#include "format/pglz.hpp"

namespace pgpvac {
namespace {

// The first byte of a header; varlena.hpp shows the forms.
constexpr std::uint8_t kExternalHeader = 0x01;
constexpr std::uint8_t kShortHeaderBit = 0x01;
constexpr std::uint8_t kCompressedBit = 0x02;
constexpr std::uint8_t kOnDiskTag = 18;  // VARTAG_ONDISK, varatt.h

Damage bad_compression() {
  return {ProblemCode::toast_value, "a compressed value does not expand to its stated size"};
}

std::vector<std::byte> expand_pglz(Bytes input, std::size_t raw_size) {
  std::vector<std::byte> output(raw_size);
  if (!pglz::expand(input, output)) throw bad_compression();
  return output;
}

std::vector<std::byte> expand_lz4(Bytes input, std::size_t raw_size) {
  std::vector<std::byte> output(raw_size);
  const int size =
      LZ4_decompress_safe(as_text(input).data(), reinterpret_cast<char*>(output.data()),
                          static_cast<int>(input.size()), static_cast<int>(raw_size));
  if (size != static_cast<int>(raw_size)) throw bad_compression();
  return output;
}

}  // namespace

Varlena::Varlena(Bytes bytes) {
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const auto first = reader.read<std::uint8_t>();
  std::size_t size = 0;
  if (first == kExternalHeader) {
    if (reader.read<std::uint8_t>() != kOnDiskTag) {
      throw Damage(ProblemCode::tuple_data, "an external value is not of the on-disk kind");
    }
    form_ = Form::external;
    header_size_ = sizeof first + sizeof kOnDiskTag;
    size = header_size_ + sizeof(ToastPointer);
  } else if ((first & kShortHeaderBit) != 0) {
    header_size_ = 1;
    size = first >> 1;
  } else {
    reader.skip(kVarlenaHeaderSize - sizeof first);
    form_ = (first & kCompressedBit) != 0 ? Form::compressed : Form::plain;
    size = load<std::uint32_t>(bytes.data()) >> 2;
  }
  if (size < header_size_ || size > bytes.size()) {
    throw Damage(ProblemCode::tuple_data, "a value's length does not fit its place");
  }
  bytes_ = bytes.first(size);
}

std::vector<std::byte> Varlena::inline_value() const {
  if (form_ == Form::external) {
    throw Damage(ProblemCode::toast_value, "a value is out of line where none can be");
  }
  if (form_ == Form::compressed) return decompress(payload());
  return {payload().begin(), payload().end()};
}

std::vector<std::byte> decompress(Bytes payload) {
  ByteReader reader(payload, ProblemCode::toast_value);
  const auto size_and_method = reader.read<std::uint32_t>();
  const std::size_t raw_size = size_and_method & kVarlenaSizeMask;
  // Neither method gains more than this, so a damaged size cannot ask for much memory.
  constexpr std::size_t kBestRatio = 256;
  if (raw_size > payload.size() * kBestRatio) throw bad_compression();
  switch (static_cast<ToastCompression>(size_and_method >> kVarlenaSizeBits)) {
    case ToastCompression::pglz:
      return expand_pglz(reader.rest(), raw_size);
    case ToastCompression::lz4:
      return expand_lz4(reader.rest(), raw_size);
    default:
      throw Damage(ProblemCode::toast_value, "a value is compressed by an unknown method");
  }
}

}  // namespace pgpvac
