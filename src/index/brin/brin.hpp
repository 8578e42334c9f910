// The BRIN access method. Its summaries name ranges of blocks, so a vacuum has nothing to remove.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::brin {

const AccessMethod& method();

}  // namespace pgpvac::index::brin
