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

  // As SQL spells it. A number that is no server encoding counts as SQL_ASCII.
  std::string_view name() const;
  // Whether to_utf8() gives UTF-8, which it does not for SQL_ASCII and MULE_INTERNAL.
  bool has_utf8_form() const { return charset_ != nullptr; }

  // Whether the server accepts the bytes as text, if they hold no zero.
  bool is_valid(std::string_view stored) const;
  // Of valid text. In SQL_ASCII, which stands for any encoding, only ASCII characters count.
  std::size_t count_characters(std::string_view stored) const;

  // Text that cannot be converted stays as it is, as does all text in SQL_ASCII or MULE_INTERNAL.
  std::string to_utf8(std::string_view stored) const;
  std::string from_utf8(std::string_view typed) const;

  // The names, as to_utf8() would give them, that the user may have meant. There can be two, since
  // the name may have been typed in UTF-8 or in this encoding. Each is cut as the server cuts
  // identifiers, to 63 bytes in this encoding.
  std::vector<std::string> meanings_of(std::string_view typed) const;

  // These quote a result of to_utf8() for SQL that we advise the user to run. We do not know
  // whether the client will use UTF-8 or the database's encoding, so where the two differ,
  // characters beyond ASCII are spelt as Unicode escapes.
  std::string sql_identifier(std::string_view name) const;
  std::string sql_literal(std::string_view text) const;

 private:
  bool converts() const;

  std::size_t number_;
  const char* charset_;  // as iconv calls it, or null
};

}  // namespace pgpvac::catalog
