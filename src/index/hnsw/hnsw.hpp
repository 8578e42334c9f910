// pgvector's access method hnsw. See docs/extension-indexes.md.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::hnsw {

const AccessMethod& method();

}  // namespace pgpvac::index::hnsw
