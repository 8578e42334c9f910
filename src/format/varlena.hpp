// A value of variable length. Its first byte tells the form:
//
//   xxxxxx00  plain; 30 bits of length, header included
//   xxxxxx10  compressed; the same, then 30 bits of raw size and 2 of method
//   xxxxxxx1  plain; 7 bits of length, header included
//   00000001  external; a tag of 18, then a ToastPointer
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "format/types.hpp"

namespace pgpvac {

struct ToastPointer {
  std::uint32_t raw_size;                // with a header of 4 bytes
  std::uint32_t stored_size_and_method;  // without a header
  Oid value;
  Oid toast_table;

  std::uint32_t stored_size() const { return stored_size_and_method & 0x3FFFFFFF; }
  // If so, the chunks put together are an input for decompress().
  bool compressed() const { return stored_size() + 4 < raw_size; }
  // No value has 1 GB, none grows by compression, and there are two methods.
  bool is_possible() const {
    return raw_size < 1U << 30 && stored_size() + 4 <= raw_size && stored_size_and_method >> 30 < 2;
  }
};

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
  std::size_t header_size_ = 4;
  Form form_ = Form::plain;
};

// Expands a compressed payload, pglz or lz4. Damage unless it gives exactly its stated size.
std::vector<std::byte> decompress(Bytes payload);

}  // namespace pgpvac
