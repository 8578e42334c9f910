// The decoders of names, byte and bit strings, UUIDs and network addresses.
#include <arpa/inet.h>

#include <array>

#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint8_t kHighBit = 0x80;  // HIGHBIT, c.h

// Bits count from the high end of each byte.
bool has_bit(Bytes bits, std::size_t index) {
  return (std::to_integer<int>(bits[index / 8]) << index % 8 & kHighBit) != 0;
}

// VarBit, varbit.h: the number of bits, and then the bits.
void append_bits(Bytes bytes, std::size_t least, std::size_t most, std::string& out) {
  ByteReader reader = value_reader(bytes);
  const std::size_t count = reader.read<std::uint32_t>();
  const Bytes bits = reader.take(divide_up(count, 8));
  if (count < least || count > most)
    refuse_value("the bit string has a length that its type does not allow");
  require_loadable_length(count);
  for (std::size_t i = 0; i < count; ++i) out += has_bit(bits, i) ? '1' : '0';
}

// inet_struct, inet.h: the family in PostgreSQL's own numbering, the length of the prefix in bits,
// and the address.
struct NetworkAddress {
  std::size_t prefix;
  Bytes address;
};

NetworkAddress read_address(Bytes bytes) {
  constexpr std::uint8_t kVersion4 = 2;  // PGSQL_AF_INET
  constexpr std::uint8_t kVersion6 = 3;  // PGSQL_AF_INET6
  ByteReader reader = value_reader(bytes);
  const auto family = reader.read<std::uint8_t>();
  const std::size_t prefix = reader.read<std::uint8_t>();
  const Bytes address = reader.take(family == kVersion4 ? sizeof(in_addr) : sizeof(in6_addr));
  if ((family != kVersion4 && family != kVersion6) || prefix > address.size() * 8) {
    refuse_value("the network address is impossible");
  }
  return {prefix, address};
}

void append_hardware_address(Bytes bytes, std::string& out) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i > 0) out += ':';
    append_hex(out, bytes.subspan(i, 1));
  }
}

}  // namespace

void append_name(Bytes bytes, std::string& out) {
  out += terminated_text(bytes);
}

// The one-byte type "char". A byte outside ASCII is written as an octal escape, which older majors
// cannot read.
void append_char(Bytes bytes, std::string& out, const Version& version) {
  const auto byte = load_exactly<std::uint8_t>(bytes);
  if (byte < kHighBit) return append_name(bytes, out);
  if (!version.reads_octal_char()) refuse_value("this major has no text for a high \"char\"");
  out += '\\';
  for (const int shift : {6, 3, 0}) out += static_cast<char>('0' + (byte >> shift & 7));
}

void append_bytea(Bytes bytes, std::string& out) {
  require_loadable_length(bytes.size() * 2);
  out += '\\';
  out += 'x';
  append_hex(out, bytes);
}

// The backslash at the start is all that needs an escape.
void append_bytea_field(Bytes bytes, std::string& out) {
  out += '\\';
  append_bytea(bytes, out);
}

void append_bit(Bytes bytes, std::string& out, std::int32_t modifier) {
  append_bits(bytes, modifier > 0 ? modifier : 0, modifier > 0 ? modifier : SIZE_MAX, out);
}

void append_varbit(Bytes bytes, std::string& out, std::int32_t modifier) {
  append_bits(bytes, 0, modifier > 0 ? modifier : SIZE_MAX, out);
}

void append_uuid(Bytes bytes, std::string& out) {
  // Where each byte's two digits go. UUID_LEN, uuid.h, is the number of bytes.
  constexpr std::array<std::uint8_t, 16> kPlaces = {0,  2,  4,  6,  9,  11, 14, 16,
                                                    19, 21, 24, 26, 28, 30, 32, 34};
  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto uuid = load_exactly<std::array<std::uint8_t, kPlaces.size()>>(bytes);
  std::array<char, 36> text;
  text.fill('-');
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    text[kPlaces[i]] = kDigits[uuid[i] >> 4];
    text[kPlaces[i] + 1] = kDigits[uuid[i] & 15];
  }
  out.append(text.data(), text.size());
}

void append_inet(Bytes bytes, std::string& out) {
  const auto [prefix, address] = read_address(bytes);
  if (address.size() == sizeof(in_addr)) {
    for (std::size_t i = 0; i < address.size(); ++i) {
      if (i > 0) out += '.';
      append_integer(out, std::to_integer<unsigned>(address[i]));
    }
  } else {
    std::array<char, INET6_ADDRSTRLEN> text{};
    out += inet_ntop(AF_INET6, address.data(), text.data(), text.size());
  }
  out += '/';
  append_integer(out, prefix);
}

void append_cidr(Bytes bytes, std::string& out) {
  const auto [prefix, address] = read_address(bytes);
  for (std::size_t i = prefix; i < address.size() * 8; ++i) {
    if (has_bit(address, i)) refuse_value("the network address has bits beyond its prefix");
  }
  append_inet(bytes, out);
}

void append_macaddr(Bytes bytes, std::string& out) {
  append_hardware_address(load_exactly<std::array<std::byte, 6>>(bytes), out);
}

void append_macaddr8(Bytes bytes, std::string& out) {
  append_hardware_address(load_exactly<std::array<std::byte, 8>>(bytes), out);
}

}  // namespace pgpvac::row_export
