// What becomes of each page of a GiST index when its table is rewritten.
#pragma once

#include "index/page_copier.hpp"

namespace pgpvac::index::gist {

extern const PageCopier kRewriter;

}  // namespace pgpvac::index::gist
