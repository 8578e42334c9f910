// Checks the links of the pending list, the entry tree and every posting tree. The order of the
// keys is not checked, because that needs the operator class.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::gin {

void verify_links(const Context& context, PageSource& pages, const DamageSink& report);

}  // namespace pgpvac::index::gin
