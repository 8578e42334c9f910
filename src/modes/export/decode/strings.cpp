// The decoders of character, byte and bit strings, and of UUIDs and network addresses.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>

#include "base/byte_reader.hpp"
#include "modes/export/decode/decoder.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint8_t kHighBit = 0x80;  // HIGHBIT, c.h

}  // namespace

std::string string_text(Bytes bytes) {
  if (terminated_text(bytes).size() != bytes.size()) throw bad_value("the text holds a zero byte");
  return std::string(as_text(bytes));
}

std::string name_text(Bytes bytes) {
  return std::string(terminated_text(bytes));
}

// The one-byte type "char". A byte outside ASCII is written as an octal escape, which older majors
// cannot read.
std::string char_text(Bytes bytes, const Version& version) {
  const auto byte = load_exactly<std::uint8_t>(bytes);
  if (byte < kHighBit) return name_text(bytes);
  if (!version.reads_octal_char()) throw bad_value("this major has no text for a high \"char\"");
  return fmt::format("\\{:o}", byte);
}

std::string bytea_text(Bytes bytes) {
  return "\\x" + hex_text(bytes);
}

// VarBit, varbit.h: the number of bits, and then the bits, from the high end of each byte.
std::string bit_text(Bytes bytes) {
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const std::size_t count = reader.read<std::uint32_t>();
  const Bytes bits = reader.take(divide_up(count, 8));
  std::string text(count, '0');
  for (std::size_t i = 0; i < count; ++i) {
    if ((std::to_integer<int>(bits[i / 8]) << i % 8 & kHighBit) != 0) text[i] = '1';
  }
  return text;
}

std::string uuid_text(Bytes bytes) {
  constexpr std::size_t kUuidSize = 16;  // UUID_LEN, uuid.h
  std::string text = hex_text(load_exactly<std::array<std::byte, kUuidSize>>(bytes));
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

// inet_struct, inet.h: the family in PostgreSQL's own numbering, the length of the prefix in bits,
// and the address.
std::string inet_text(Bytes bytes) {
  constexpr std::uint8_t kVersion4 = 2;  // PGSQL_AF_INET
  constexpr std::uint8_t kVersion6 = 3;  // PGSQL_AF_INET6
  ByteReader reader(bytes, ProblemCode::tuple_data);
  const auto family = reader.read<std::uint8_t>();
  const unsigned prefix = reader.read<std::uint8_t>();
  const Bytes address = reader.take(family == kVersion4 ? sizeof(in_addr) : sizeof(in6_addr));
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
