#include "modes/export/decode/decoder.hpp"

#include <fmt/core.h>

#include <cmath>

#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

// The OIDs of the built-in types, from pg_type_d.h. They are the same in every major.
enum class BuiltIn : std::uint32_t {
  boolean = 16,        // BOOLOID
  bytea = 17,          // BYTEAOID
  single_char = 18,    // CHAROID
  name = 19,           // NAMEOID
  int8 = 20,           // INT8OID
  int2 = 21,           // INT2OID
  int4 = 23,           // INT4OID
  text = 25,           // TEXTOID
  oid = 26,            // OIDOID
  xid = 28,            // XIDOID
  json = 114,          // JSONOID
  xml = 142,           // XMLOID
  cidr = 650,          // CIDROID
  float4 = 700,        // FLOAT4OID
  float8 = 701,        // FLOAT8OID
  macaddr8 = 774,      // MACADDR8OID
  macaddr = 829,       // MACADDROID
  inet = 869,          // INETOID
  bpchar = 1042,       // BPCHAROID
  varchar = 1043,      // VARCHAROID
  date = 1082,         // DATEOID
  time = 1083,         // TIMEOID
  timestamp = 1114,    // TIMESTAMPOID
  timestamptz = 1184,  // TIMESTAMPTZOID
  interval = 1186,     // INTERVALOID
  timetz = 1266,       // TIMETZOID
  bit = 1560,          // BITOID
  varbit = 1562,       // VARBITOID
  numeric = 1700,      // NUMERICOID
  uuid = 2950,         // UUIDOID
  jsonb = 3802,        // JSONBOID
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
