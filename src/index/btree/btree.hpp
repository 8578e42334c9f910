// The btree access method. See docs/btree.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

inline constexpr unsigned kDefaultFillfactor = 90;  // BTREE_DEFAULT_FILLFACTOR, nbtree.h

const AccessMethod& method();

}  // namespace pgpvac::index::btree
