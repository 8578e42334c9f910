// The access method of contrib's bloom. See docs/extension-indexes.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::bloom {

const AccessMethod& method();

}  // namespace pgpvac::index::bloom
