// An hstore (HStore, contrib/hstore/hstore.h) is the number of pairs, an entry for each key and
// each value in turn, and then their bytes. An entry says where its bytes end.
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {

void append_hstore(Bytes bytes, std::string& out) {
  constexpr std::uint32_t kNewVersion = 0x80000000;  // HS_FLAG_NEWVERSION
  constexpr std::uint32_t kPairCount = 0x0FFFFFFF;   // HS_COUNT
  constexpr std::uint32_t kIsNull = 0x40000000;      // HENTRY_ISNULL
  constexpr std::uint32_t kEndMask = 0x3FFFFFFF;     // HENTRY_POSMASK

  ByteReader reader = value_reader(bytes);
  const auto header = reader.read<std::uint32_t>();
  const std::size_t pairs = header & kPairCount;
  if (pairs > 0 && (header & kNewVersion) == 0)
    refuse_value("the hstore is damaged, or older than PostgreSQL 9.0");
  ByteReader entries = value_reader(reader.take(pairs * 2 * sizeof(std::uint32_t)));
  ByteReader strings = value_reader(reader.rest());
  for (std::size_t i = 0; i < pairs * 2; ++i) {
    const bool is_key = i % 2 == 0;
    const auto entry = entries.read<std::uint32_t>();
    const Bytes text = strings.take((entry & kEndMask) - strings.position());
    if (i > 0) out += is_key ? ", " : "=>";
    if ((entry & kIsNull) == 0) {
      append_quoted(out, as_text(text));
    } else if (is_key) {
      refuse_value("the hstore has a key that is NULL");
    } else {
      out += "NULL";
    }
  }
}

}  // namespace pgpvac::row_export
