// Decoders turn the stored bytes of a value into text that PostgreSQL reads back as the same value,
// whatever the session's DateStyle, IntervalStyle and TimeZone are.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/problem.hpp"
#include "format/heap_tuple.hpp"
#include "format/version.hpp"

namespace pgpvac::row_export {

// A decoder takes the value detoasted, and without its varlena header. It throws Damage for bytes
// that are no valid value of the type. It must not print them as best it can, because one value
// that the server refuses would keep a whole file from loading.
using Decoder = std::function<std::string(Bytes)>;

// The result is empty if `type` is not one of the built-in types that can be decoded.
Decoder built_in_decoder(Oid type, const Version& version);
Decoder enum_decoder(std::map<Oid, std::string> labels);
Decoder array_decoder(Oid element_type, ColumnLayout element_layout, Decoder element);

inline Damage bad_value(const std::string& message) {
  return {ProblemCode::tuple_data, message};
}

// Loads a value of a type with a fixed size. Throws Damage if `bytes` has another size.
template <typename T>
T load_exactly(Bytes bytes) {
  if (bytes.size() != sizeof(T)) throw bad_value("the value has a wrong size for its type");
  return load<T>(bytes.data());
}

}  // namespace pgpvac::row_export
