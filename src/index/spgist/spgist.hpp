// The SP-GiST access method. See docs/gist-and-spgist.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::spgist {

const AccessMethod& method();

}  // namespace pgpvac::index::spgist
