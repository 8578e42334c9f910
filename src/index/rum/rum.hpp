// The extension RUM, an inverted index that keeps additional information with each TID.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::rum {

const AccessMethod& method();

}  // namespace pgpvac::index::rum
