#include "index/gin/page.hpp"

#include <fmt/core.h>

namespace pgpvac::index::gin {
namespace {

constexpr std::uint32_t kNewestVersion = 2;  // GIN_CURRENT_VERSION, ginblock.h
constexpr std::uint16_t kKnownFlags = flag::kData | flag::kLeaf | flag::kDeleted | flag::kMeta |
                                      flag::kList | flag::kListFullRow | flag::kIncompleteSplit |
                                      flag::kCompressed;

std::optional<Role> role_by_flags(std::uint16_t flags) {
  if ((flags & ~kKnownFlags) != 0) return {};
  if ((flags & flag::kDeleted) != 0) return Role::deleted;
  switch (flags & ~flag::kIncompleteSplit) {
    case flag::kMeta:
      return Role::meta;
    case flag::kList:
    case flag::kList | flag::kListFullRow:
      return Role::pending;
    case 0:
      return Role::entry_inner;
    case flag::kLeaf:
      return Role::entry_leaf;
    case flag::kData:
      return Role::posting_inner;
    case flag::kData | flag::kLeaf:
    case flag::kData | flag::kLeaf | flag::kCompressed:
      return Role::posting_leaf;
    default:
      return {};
  }
}

}  // namespace

bool is_valid_in(BlockNumber block, Role role) {
  if (block == kRootBlock) return role == Role::entry_inner || role == Role::entry_leaf;
  return (block == kMetaBlock) == (role == Role::meta);
}

Role role_of(BlockNumber block, PageView page) {
  const std::uint16_t flags = page.is_new() ? 0 : load_special<Special>(page).flags;
  const std::optional<Role> role = page.is_new() ? Role::unused : role_by_flags(flags);
  if (role && is_valid_in(block, *role)) return *role;
  throw Damage(ProblemCode::index_page,
               page.is_new() ? "the GIN index's metapage or root is blank"
                             : fmt::format("no GIN page in this block has the flags {:#x}", flags),
               {}, block.value);
}

Role read_page(PageSource& pages, BlockNumber block, Page& into) {
  try {
    pages.read(block, into);
    return role_of(block, into.view());
  } catch (const Damage& damage) {
    throw damage.in_block(block.value);
  }
}

PageState state_of_free_page(const Context& context, PageView page) {
  // GIN keeps the XID of a page's deletion in pd_prune_xid (GinPageGetDeleteXid). It is zero, and
  // so older than any horizon, on a page that no scan can still be on.
  return page.prune_xid().precedes(context.horizon) ? PageState::reusable : PageState::deleted;
}

Meta read_meta(PageSource& pages, Page& page) {
  read_page(pages, kMetaBlock, page);
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  if (meta.version > kNewestVersion) {
    throw Damage(
        ProblemCode::index_page,
        fmt::format("GIN version {} is not known; the newest is {}", meta.version, kNewestVersion),
        {}, kMetaBlock.value);
  }
  return meta;
}

void store_meta(Page& page, const Meta& meta) {
  store(page.data() + kPageHeaderSize, meta);
  page.set_lower(kPageHeaderSize + sizeof meta);
  page.set_upper(kSpecialStart);
}

Bytes posting_data(PageView page) {
  const auto special = load_special<Special>(page);
  const std::size_t item_size = special.has(flag::kLeaf) ? kTidSize : kPostingItemSize;
  const std::size_t end =
      special.has(flag::kCompressed) ? page.lower() : kPostingDataStart + special.count * item_size;
  if (end < kPostingDataStart || end > kSpecialStart) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("a posting tree's data cannot end at byte {}", end));
  }
  return page.bytes().subspan(kPostingDataStart, end - kPostingDataStart);
}

void cut_posting_data(Page& page, std::size_t size) {
  const std::size_t end = kPostingDataStart + size;
  std::memset(page.data() + end, 0, kSpecialStart - end);
  page.set_lower(end);
  page.set_upper(kSpecialStart);
}

void append_children(PageView page, std::vector<BlockNumber>& children) {
  if (load_special<Special>(page).has(flag::kData)) {
    const Bytes downlinks = posting_data(page);
    for (std::size_t at = 0; at < downlinks.size(); at += kPostingItemSize) {
      children.push_back(load_tid(&downlinks[at]).block);
    }
    return;
  }
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    children.push_back(IndexTuple(page, offset).tid().block);
  }
}

}  // namespace pgpvac::index::gin
