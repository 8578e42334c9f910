// The names of the objects that values of the reg* types and of aclitem point to.
#pragma once

#include "catalog/type_catalog.hpp"

namespace pgpvac::catalog {

// In the database's encoding.
using ObjectNames = std::map<Oid, std::string>;

// Each object's name as the input function of `type`, such as "regclass", reads it, whatever the
// search_path. It leaves out the objects that have no unambiguous name, or whose rows are lost.
ObjectNames read_object_names(const TypeCatalog& types, std::string_view type);

// The roles' names, without quotes.
ObjectNames read_role_names(const TypeCatalog& types);

// The name in double quotes, unless it has only lower-case letters, digits and underscores.
std::string quoted_if_needed(std::string_view name);

}  // namespace pgpvac::catalog
