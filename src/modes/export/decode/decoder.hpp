// From a value's bytes to text that PostgreSQL reads back as the same value, whatever the
// session's DateStyle, IntervalStyle and TimeZone.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/problem.hpp"
#include "format/heap_tuple.hpp"
#include "format/version.hpp"

namespace pgpvac::row_export {

// Takes the plain value: expanded, and without a varlena's header. Bytes that have no such text
// are Damage, because one value that the server refuses would keep a whole file from loading.
using Decoder = std::function<std::string(Bytes)>;

// Empty for any other type.
Decoder built_in_decoder(Oid type, const Version& version);
Decoder enum_decoder(std::map<Oid, std::string> labels);
Decoder array_decoder(Oid element_type, ColumnLayout element_layout, Decoder element);

inline Damage bad_value(const std::string& message) {
  return {ProblemCode::tuple_data, message};
}

// A value of fixed size.
template <typename T>
T load_exactly(Bytes bytes) {
  if (bytes.size() != sizeof(T)) throw bad_value("the value has a wrong size for its type");
  return load<T>(bytes.data());
}

}  // namespace pgpvac::row_export
