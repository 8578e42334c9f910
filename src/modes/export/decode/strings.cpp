// Strings of characters, bytes and bits, and the addresses that are spelled like them.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>

#include "base/byte_reader.hpp"
#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {

std::string string_text(Bytes bytes) {
  if (terminated_text(bytes).size() != bytes.size()) throw bad_value("the text holds a zero byte");
  return std::string(as_text(bytes));
}

std::string name_text(Bytes bytes) {
  return std::string(terminated_text(bytes));
}

std::string char_text(Bytes bytes, const Version& version) {
  const auto byte = load_exactly<std::uint8_t>(bytes);
  if (byte < 0x80) return name_text(bytes);
  if (!version.reads_octal_char()) throw bad_value("this major has no text for a high \"char\"");
  return fmt::format("\\{:o}", byte);
}

std::string bytea_text(Bytes bytes) {
  return "\\x" + hex_text(bytes);
}

// The number of bits, then the bits from the high end of each byte.
std::string bit_text(Bytes bytes) {
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const std::size_t count = reader.read<std::uint32_t>();
  const Bytes bits = reader.take(divide_up(count, 8));
  std::string text(count, '0');
  for (std::size_t i = 0; i < count; ++i) {
    if ((std::to_integer<int>(bits[i / 8]) << i % 8 & 0x80) != 0) text[i] = '1';
  }
  return text;
}

std::string uuid_text(Bytes bytes) {
  std::string text = hex_text(load_exactly<std::array<std::byte, 16>>(bytes));
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

// The family in PostgreSQL's own numbering, the prefix length, the address.
std::string inet_text(Bytes bytes) {
  constexpr std::uint8_t kVersion4 = 2;
  constexpr std::uint8_t kVersion6 = 3;
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const auto family = reader.read<std::uint8_t>();
  const unsigned prefix = reader.read<std::uint8_t>();
  const Bytes address = reader.take(family == kVersion4 ? 4 : 16);
  if ((family != kVersion4 && family != kVersion6) || prefix > address.size() * 8) {
    throw bad_value("the network address is impossible");
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family == kVersion4 ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  return fmt::format("{}/{}", text.data(), prefix);
}

std::string macaddr_text(Bytes bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i > 0) text += ':';
    text += hex_text(bytes.subspan(i, 1));
  }
  return text;
}

}  // namespace pgpvac::row_export
