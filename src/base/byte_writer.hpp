// Appending values to a buffer as they lie in memory, without padding between them. ByteReader
// reads them back.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace pgpvac {

inline void append_bytes(std::vector<std::byte>& buffer, Bytes bytes) {
  const std::size_t start = buffer.size();
  buffer.resize(start + bytes.size());
  if (!bytes.empty()) std::memcpy(&buffer[start], bytes.data(), bytes.size());
}

template <typename... Values>
void append(std::vector<std::byte>& buffer, const Values&... values) {
  (append_bytes(buffer, bytes_of(values)), ...);
}

// The number of elements in 32 bits, and then the elements.
template <typename T>
void append_counted(std::vector<std::byte>& buffer, std::span<const T> elements) {
  append(buffer, static_cast<std::uint32_t>(elements.size()));
  append_bytes(buffer, std::as_bytes(elements));
}

}  // namespace pgpvac
