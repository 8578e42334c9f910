#include "index/ivfflat/page.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::ivfflat {
namespace {

// No flag tells a list page from an entry page, but their items do. Where an index tuple has its
// flags, a list has the high bits of a block number. Every vector type has a variable width, so a
// tuple's flag for that is always set, and in a list it is clear below this block.
constexpr BlockNumber kFirstAmbiguousBlock{std::uint32_t{IndexTuple::kHasVarWidth} << 16};

bool is_list(PageView page, OffsetNumber offset) {
  const Bytes item = page.item(offset, sizeof(List));
  return (load<std::uint16_t>(item.data() + IndexTuple::kInfoAt) & IndexTuple::kHasVarWidth) == 0;
}

}  // namespace

Role role_of(BlockNumber block, PageView page) {
  if (page.is_new() && block > kFirstListBlock) return Role::unused;
  const auto special = load_special<Special>(page);
  if (special.page_id != Special::kPageId) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("no page of an ivfflat index has id {:#x}", special.page_id));
  }
  if (block == kMetaBlock) return Role::meta;
  const OffsetNumber last = checked_last_offset(page);
  const bool has_lists = block == kFirstListBlock || (last > 0 && is_list(page, 1));
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    if (is_list(page, offset) != has_lists)
      throw Damage(ProblemCode::index_page, "the page mixes lists and entries", offset);
  }
  return has_lists ? Role::lists : Role::entries;
}

Meta read_meta(const Context& context, PageSource& pages) {
  Page page;
  pages.read(kMetaBlock, page);
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  if (meta.magic != Meta::kMagic || meta.version != Meta::kVersion ||
      context.end > kFirstAmbiguousBlock) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("this is no ivfflat index in a known format: magic {:#x}, version {}, "
                             "{} pages",
                             meta.magic, meta.version, context.end.value),
                 {}, kMetaBlock.value);
  }
  return meta;
}

List list_at(PageView page, OffsetNumber offset) {
  return load<List>(page.item(offset, sizeof(List)).data());
}

void store_list(Page& page, OffsetNumber offset, const List& list) {
  store(page.data() + page.view().line_pointer(offset).position(), list);
}

BlockNumber next_block(PageView page) {
  return load_special<Special>(page).next;
}

}  // namespace pgpvac::index::ivfflat
