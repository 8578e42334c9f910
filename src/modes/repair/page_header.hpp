// Making a heap page's header anew from its line pointers and tuples.
#pragma once

#include "format/page.hpp"

namespace pgpvac::repair {

enum class Rebuilt {
  whole,    // the tuples fill their area without a gap, so none was overlooked
  partly,   // there are bytes that no pointer leads to
  nothing,  // no pointer leads to a tuple, and the page is unchanged
};

// Only for a page that no checksum speaks against. Pointers and tuples are still to be checked.
Rebuilt rebuild_header(Page& page);

}  // namespace pgpvac::repair
