// A database stores names in its own encoding. Users type and read them in UTF-8, so that is how
// relations and schemas are named everywhere else in this program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pgpvac::catalog {

// pg_database.encoding: a value of the server's pg_enc, pg_wchar.h.
class Encoding {
 public:
  explicit Encoding(std::int32_t number);

  // Text that cannot be converted stays as it is, as does all text in SQL_ASCII or MULE_INTERNAL.
  std::string to_utf8(std::string_view stored) const;

  // What a typed name may stand for, as to_utf8() would give it. It was typed in UTF-8 or in this
  // encoding, and the server has kept only its first 63 bytes in this encoding.
  std::vector<std::string> meanings_of(std::string_view typed) const;

  // For advice in SQL, from a result of to_utf8(). A client's encoding may be the database's or the
  // terminal's, so where those differ, characters beyond ASCII are spelt as Unicode escapes.
  std::string sql_identifier(std::string_view name) const;
  std::string sql_literal(std::string_view text) const;

 private:
  bool converts() const;

  const char* charset_;  // as iconv calls it, or null
};

}  // namespace pgpvac::catalog
