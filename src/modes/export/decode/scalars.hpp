// The decoders of the built-in types that are not arrays. Each behaves as decoder.hpp says of a
// Decoder.
#pragma once

#include <string>

#include "base/bytes.hpp"
#include "format/version.hpp"

namespace pgpvac::row_export {

// strings.cpp
std::string string_text(Bytes bytes);
std::string name_text(Bytes bytes);
std::string char_text(Bytes bytes, const Version& version);
std::string bytea_text(Bytes bytes);
std::string bit_text(Bytes bytes);
std::string uuid_text(Bytes bytes);
std::string inet_text(Bytes bytes);
std::string macaddr_text(Bytes bytes);

// numeric.cpp
std::string numeric_text(Bytes bytes);

// datetime.cpp
std::string date_text(Bytes bytes);
std::string time_text(Bytes bytes);
std::string timetz_text(Bytes bytes);
std::string timestamp_text(Bytes bytes);
std::string timestamptz_text(Bytes bytes);
std::string interval_text(Bytes bytes, const Version& version);

// jsonb.cpp
std::string jsonb_text(Bytes bytes);

}  // namespace pgpvac::row_export
