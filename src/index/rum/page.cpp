#include "index/rum/page.hpp"

#include <fmt/core.h>

namespace pgpvac::index::rum {
namespace {

std::optional<Role> role_with(std::uint16_t flags) {
  // clang-format off
  switch (flags) {
    case flag::kMeta: return Role::meta;
    case flag::kDeleted: return Role::deleted;
    case 0: return Role::entry_inner;
    case flag::kLeaf: return Role::entry_leaf;
    case flag::kData: return Role::posting_inner;
    case flag::kData | flag::kLeaf: return Role::posting_leaf;
    default: return std::nullopt;
  }
  // clang-format on
}

// The shared walk asks the metapage only for a pending list, which RUM does not have.
gin::Meta read_meta_as_gin(PageSource& pages, Page& page) {
  read_meta(pages, page);
  return {};
}

// RUM does not mark a split whose downlink a crash has kept from the parent, and never finishes it.
gin::Siblings siblings_of(PageView page) {
  const auto special = load_special<Special>(page);
  return {.left = special.left, .right = special.right, .may_be_mid_split = true};
}

}  // namespace

Role role_of(BlockNumber block, PageView page) {
  const std::optional<Role> role =
      page.is_new() ? Role::unused : role_with(load_special<Special>(page).flags);
  if (role && gin::is_valid_in(block, *role)) return *role;
  if (page.is_new()) {
    throw Damage(ProblemCode::index_page, "the RUM index's metapage or root is blank", {},
                 block.value);
  }
  throw Damage(ProblemCode::index_page,
               fmt::format("no RUM page in this block has the flags {:#x}",
                           load_special<Special>(page).flags),
               {}, block.value);
}

Role read_page(PageSource& pages, BlockNumber block, Page& into) {
  return located_in(block, [&] {
    pages.read(block, into);
    return role_of(block, into.view());
  });
}

void start_page(Page& page, std::uint16_t flags) {
  page.initialise(sizeof(Special));
  store_special(page, Special{.flags = flags});
  if ((flags & flag::kData) == 0) return;
  store(page.data() + kRightBoundAt, Bound{});
  page.set_lower(kPostingDataStart);
}

Meta read_meta(PageSource& pages, Page& page) {
  read_page(pages, kMetaBlock, page);
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  if (meta.version == Meta::kVersion && meta.pending_head == kNoBlock) return meta;
  throw Damage(ProblemCode::index_page,
               meta.version == Meta::kVersion
                   ? "the metapage names a pending list, which RUM does not have"
                   : fmt::format("RUM version {:#x} is not known; the known one is {:#x}",
                                 meta.version, Meta::kVersion),
               {}, kMetaBlock.value);
}

void store_meta(Page& page, const Meta& meta) {
  start_page(page, flag::kMeta);
  store(page.data() + kPageHeaderSize, meta);
  page.set_lower(kPageHeaderSize + sizeof meta);
}

void append_children(PageView page, std::vector<BlockNumber>& children) {
  const auto special = load_special<Special>(page);
  if ((special.flags & flag::kData) == 0) {
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset)
      children.push_back(IndexTuple(page, offset).tid().block);
    return;
  }
  const std::size_t end = kPostingDataStart + special.count * sizeof(Downlink);
  if (end != page.lower() || end > kSpecialStart) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("{} downlinks cannot end at byte {}", special.count, page.lower()));
  }
  for (std::size_t at = kPostingDataStart; at < end; at += sizeof(Downlink))
    children.push_back(load_tid(page.data() + at).block);
}

const gin::TreeFormat& tree_format() {
  static constexpr gin::TreeFormat kFormat{read_meta_as_gin, read_page, append_children,
                                           siblings_of};
  return kFormat;
}

}  // namespace pgpvac::index::rum
