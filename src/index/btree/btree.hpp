// The btree access method. See docs/btree.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

const AccessMethod& method();

}  // namespace pgpvac::index::btree
