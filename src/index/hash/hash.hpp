// The hash access method. See docs/hash.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::hash {

const AccessMethod& method();

}  // namespace pgpvac::index::hash
