// Cleans a page whose tuples others link to: a leaf that is no root, or an inner page.
#pragma once

#include "index/access_method.hpp"
#include "index/spgist/page.hpp"

namespace pgpvac::index::spgist {

Sweep sweep_keeping_offsets(const Context& context, Role role, PageView page, tidset::Reader& dead,
                            Page& edited);

}  // namespace pgpvac::index::spgist
