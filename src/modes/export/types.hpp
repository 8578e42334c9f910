// Which decoder a database's types need.
#pragma once

#include "catalog/columns.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {

// For a type that is not covered, the decoder throws a Damage that says so.
Decoder decoder_for(Oid type, const std::map<Oid, catalog::Type>& types, const Version& version);

}  // namespace pgpvac::row_export
