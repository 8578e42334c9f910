// The BRIN access method. See docs/hash.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::brin {

const AccessMethod& method();

}  // namespace pgpvac::index::brin
