// Sweeps a page whose tuples must keep their offsets, because links lead to them: an inner page, or
// a leaf other than the root. It does the work of the server's vacuumLeafPage() and
// vacuumRedirectAndPlaceholder() in one edit.
#pragma once

#include "index/access_method.hpp"
#include "index/spgist/page.hpp"

namespace pgpvac::index::spgist {

Sweep sweep_keeping_offsets(const Context& context, Role role, PageView page, tidset::Reader& dead,
                            Page& edited);

}  // namespace pgpvac::index::spgist
