// The argument of --columns, such as "id int, name text, price numeric(8, 2), tags text[]".
#pragma once

#include "modes/export/types.hpp"

namespace pgpvac::row_export {

// In the order of a tuple's values. A column named `-` is marked as dropped. Throws an Error that
// says where the text is wrong.
std::vector<Field> parse_columns(std::string_view text, const Types& types);

}  // namespace pgpvac::row_export
