// A value of variable length (varatt.h). Its first byte tells the form:
//
//   xxxxxx00  plain; 30 bits of length, header included                    VARATT_IS_4B_U
//   xxxxxx10  compressed; the same, then 30 bits of raw size, 2 of method  VARATT_IS_4B_C
//   xxxxxxx1  plain; 7 bits of length, header included                     VARATT_IS_1B
//   00000001  external; a tag, then a ToastPointer                         VARATT_IS_1B_E
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "format/types.hpp"

namespace pgpvac {

inline constexpr std::uint32_t kVarlenaHeaderSize = 4;  // VARHDRSZ, c.h

// A size shares its word with a compression method, which takes the two high bits.
inline constexpr unsigned kVarlenaSizeBits = 30;  // VARLENA_EXTSIZE_BITS, varatt.h
inline constexpr std::uint32_t kVarlenaSizeMask = (1U << kVarlenaSizeBits) - 1;

// ToastCompressionId, toast_compression.h
enum class ToastCompression : std::uint32_t {
  pglz,  // TOAST_PGLZ_COMPRESSION_ID
  lz4,   // TOAST_LZ4_COMPRESSION_ID
};

// varatt_external, varatt.h
struct ToastPointer {
  std::uint32_t raw_size;                // va_rawsize, which counts a header of 4 bytes
  std::uint32_t stored_size_and_method;  // va_extinfo, which counts no header
  Oid value;                             // va_valueid
  Oid toast_table;                       // va_toastrelid

  std::uint32_t stored_size() const { return stored_size_and_method & kVarlenaSizeMask; }
  ToastCompression method() const {
    return static_cast<ToastCompression>(stored_size_and_method >> kVarlenaSizeBits);
  }
  // If so, the chunks put together are an input for decompress().
  bool compressed() const { return stored_size() + kVarlenaHeaderSize < raw_size; }
  // A value is smaller than 1 GB, does not grow by compression, and uses a known method.
  bool is_possible() const {
    return raw_size <= kVarlenaSizeMask && stored_size() + kVarlenaHeaderSize <= raw_size &&
           method() <= ToastCompression::lz4;
  }
};

// The size of a plain value with a header of one byte, from that byte. Zero for any other form.
inline std::size_t short_varlena_size(std::byte first) {
  const auto bits = std::to_integer<std::size_t>(first);
  return (bits & 1) != 0 ? bits >> 1 : 0;
}

class Varlena {
 public:
  enum class Form { plain, compressed, external };

  // The value at the start of `bytes`. Damage if it does not fit.
  explicit Varlena(Bytes bytes);

  Form form() const { return form_; }
  Bytes bytes() const { return bytes_; }
  Bytes payload() const { return bytes_.subspan(header_size_); }
  // Of an external value.
  ToastPointer toast_pointer() const { return load<ToastPointer>(payload().data()); }
  // The plain payload of a value that is not external.
  std::vector<std::byte> inline_value() const;

 private:
  Bytes bytes_;
  std::size_t header_size_ = kVarlenaHeaderSize;
  Form form_ = Form::plain;
};

// Expands a compressed payload, pglz or lz4. Damage unless it gives exactly its stated size.
std::vector<std::byte> decompress(Bytes payload);

}  // namespace pgpvac
