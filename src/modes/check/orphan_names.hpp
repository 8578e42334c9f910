// The names that the server gives to a relation's files: [tPROCESS_]NUMBER[_FORK][.SEGMENT].
// parse_filename_for_nontemp_relation and looks_like_temp_rel_name are its own tests.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/types.hpp"

namespace pgpvac::check {

// Nothing unless the text is a number as the server prints an OID.
std::optional<Oid> oid_named(std::string_view text);

struct RelationFileName {
  std::string stem;  // the name without fork and segment
  Oid number;
  bool is_temporary = false;
  // If not, something else follows the number, as in the names of some extensions' files.
  bool is_servers = false;
};

// Nothing for a name that does not even begin like a relation's.
std::optional<RelationFileName> parse_relation_file_name(std::string_view name);

}  // namespace pgpvac::check
