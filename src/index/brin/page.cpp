#include "index/brin/page.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"

namespace pgpvac::index::brin {

Meta read_meta(PageSource& pages) {
  Page page;
  pages.read(kMetaBlock, page);
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  const auto special = load<Special>(page.data() + kPageSize - sizeof(Special));
  if (meta.magic != Meta::kMagic || meta.version != Meta::kVersion || meta.pages_per_range == 0 ||
      special.type != PageType::meta) {
    throw Damage(
        ProblemCode::index_page,
        fmt::format("this is no BRIN metapage: magic {:#x}, version {}, {} pages per range",
                    meta.magic, meta.version, meta.pages_per_range),
        {}, kMetaBlock.value);
  }
  return meta;
}

}  // namespace pgpvac::index::brin
