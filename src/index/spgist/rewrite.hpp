// What becomes of each page of an SP-GiST index when its table is rewritten.
#pragma once

#include "index/page_copier.hpp"

namespace pgpvac::index::spgist {

extern const PageCopier kRewriter;

}  // namespace pgpvac::index::spgist
