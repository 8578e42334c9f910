// The GIN access method. See docs/gin.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::gin {

const AccessMethod& method();

}  // namespace pgpvac::index::gin
