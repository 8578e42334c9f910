// What becomes of each page of a hash index when its table is rewritten.
#pragma once

#include "index/page_copier.hpp"

namespace pgpvac::index::hash {

extern const PageCopier kRewriter;

}  // namespace pgpvac::index::hash
