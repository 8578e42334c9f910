// Checks that every downlink leads to the head of a chain or to an inner tuple, and that exactly
// one downlink leads to each of those.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::spgist {

void verify_links(const Context& context, PageSource& pages, const DamageSink& report);

}  // namespace pgpvac::index::spgist
