// Checks the links of the pending list, the entry tree and every posting tree. The order of the
// keys is not checked, because that needs the operator class.
#pragma once

#include "index/gin/tree_format.hpp"

namespace pgpvac::index::gin {

void verify_links(const Context& context, PageSource& pages, const DamageSink& report);
// The same without the pending list.
void verify_trees(const TreeFormat& format, const Context& context, PageSource& pages,
                  const DamageSink& report);

}  // namespace pgpvac::index::gin
