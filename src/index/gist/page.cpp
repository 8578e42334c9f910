#include "index/gist/page.hpp"

#include <fmt/core.h>

#include "index/page_builder.hpp"

namespace pgpvac::index::gist {
namespace {

constexpr std::size_t kDeleteXidAt = kPageHeaderSize;  // GISTDeletedPageContents.deleteXid, gist.h
constexpr std::size_t kDeletedPageLower = kDeleteXidAt + sizeof(FullXid);
constexpr std::uint16_t kKnownFlags =
    flag::kLeaf | flag::kDeleted | flag::kTuplesDeleted | flag::kFollowRight | flag::kHasGarbage;

Role role_by_flags(PageView page) {
  if (page.is_new()) return Role::unused;
  const auto special = load_special<Special>(page);
  if (special.page_id != kPageId || (special.flags & ~kKnownFlags) != 0) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("no GiST page has the id {:#x} and the flags {:#x}", special.page_id,
                             special.flags));
  }
  if (special.has(flag::kDeleted)) return Role::deleted;
  return special.has(flag::kLeaf) ? Role::leaf : Role::inner;
}

}  // namespace

Role role_of(BlockNumber block, PageView page) {
  const Role role = role_by_flags(page);
  if (block == kRootBlock && (role == Role::unused || role == Role::deleted)) {
    throw Damage(ProblemCode::index_page, "the GiST index's root is blank or deleted", {},
                 block.value);
  }
  return role;
}

void add_flag(Page& page, std::uint16_t flag) {
  auto special = load_special<Special>(page.view());
  special.flags |= flag;
  store_special(page, special);
}

bool may_be_deleted(BlockNumber block, PageView page) {
  return page.last_offset() == 0 && block != kRootBlock && role_of(block, page) == Role::leaf &&
         !load_special<Special>(page).has(flag::kFollowRight);
}

void mark_deleted(Page& page, FullXid xid) {
  add_flag(page, flag::kDeleted);
  store(page.data() + kDeleteXidAt, xid);
  page.set_lower(kDeletedPageLower);
  page.set_upper(page.view().special());
  zero_hole(page);
}

FullXid deletion_xid(PageView page) {
  if (page.lower() < kDeletedPageLower) return {};
  return load<FullXid>(page.data() + kDeleteXidAt);
}

}  // namespace pgpvac::index::gist
