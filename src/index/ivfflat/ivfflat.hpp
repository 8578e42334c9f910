// pgvector's access method ivfflat. See docs/extension-indexes.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::ivfflat {

const AccessMethod& method();

}  // namespace pgpvac::index::ivfflat
