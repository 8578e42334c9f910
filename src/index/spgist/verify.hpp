// Checks that downlinks and their targets, the chains and inner tuples, pair off one to one.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::spgist {

void verify_links(const Context& context, PageSource& pages, const DamageSink& report);

}  // namespace pgpvac::index::spgist
