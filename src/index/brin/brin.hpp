// The BRIN access method. See docs/access-methods.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::brin {

const AccessMethod& method();

}  // namespace pgpvac::index::brin
