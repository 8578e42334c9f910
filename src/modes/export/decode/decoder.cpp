#include "modes/export/decode/decoder.hpp"

#include <fmt/core.h>

#include <cmath>

#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

// The same in every major.
enum class BuiltIn : std::uint32_t {
  boolean = 16,
  bytea = 17,
  single_char = 18,
  name = 19,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  text = 25,
  oid = 26,
  xid = 28,
  json = 114,
  xml = 142,
  cidr = 650,
  float4 = 700,
  float8 = 701,
  macaddr8 = 774,
  macaddr = 829,
  inet = 869,
  bpchar = 1042,
  varchar = 1043,
  date = 1082,
  time = 1083,
  timestamp = 1114,
  timestamptz = 1184,
  interval = 1186,
  timetz = 1266,
  bit = 1560,
  varbit = 1562,
  numeric = 1700,
  uuid = 2950,
  jsonb = 3802,
};

std::string boolean_text(Bytes bytes) {
  return load_exactly<std::uint8_t>(bytes) != 0 ? "t" : "f";
}

template <typename Integer>
std::string integer_text(Bytes bytes) {
  return std::to_string(load_exactly<Integer>(bytes));
}

template <typename Float>
std::string float_text(Bytes bytes) {
  const auto value = load_exactly<Float>(bytes);
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  return fmt::format("{}", value);  // the fewest digits that read back the same
}

}  // namespace

Decoder built_in_decoder(Oid type, const Version& version) {
  using enum BuiltIn;
  // clang-format off
  switch (static_cast<BuiltIn>(type.value)) {
    case boolean: return boolean_text;
    case int2: return integer_text<std::int16_t>;
    case int4: return integer_text<std::int32_t>;
    case int8: return integer_text<std::int64_t>;
    case oid: case xid: return integer_text<std::uint32_t>;
    case float4: return float_text<float>;
    case float8: return float_text<double>;
    case numeric: return numeric_text;
    case text: case varchar: case bpchar: case xml: case json: return string_text;
    case name: return name_text;
    case single_char: return [version](Bytes bytes) { return char_text(bytes, version); };
    case bytea: return bytea_text;
    case bit: case varbit: return bit_text;
    case uuid: return uuid_text;
    case inet: case cidr: return inet_text;
    case macaddr: case macaddr8: return macaddr_text;
    case date: return date_text;
    case time: return time_text;
    case timetz: return timetz_text;
    case timestamp: return timestamp_text;
    case timestamptz: return timestamptz_text;
    case interval: return [version](Bytes bytes) { return interval_text(bytes, version); };
    case jsonb: return jsonb_text;
  }
  // clang-format on
  return {};
}

Decoder enum_decoder(std::map<Oid, std::string> labels) {
  return [labels = std::move(labels)](Bytes bytes) {
    const auto found = labels.find(load_exactly<Oid>(bytes));
    if (found == labels.end()) throw bad_value("the enum has no such label");
    return found->second;
  };
}

}  // namespace pgpvac::row_export
