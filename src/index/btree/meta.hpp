// The btree's metapage.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

struct Meta {
  std::uint32_t magic = 0;
  std::uint32_t version = 0;
  BlockNumber root;
  std::uint32_t level = 0;
  BlockNumber fast_root;  // where searches start: the lowest page that is alone on its level
  std::uint32_t fast_level = 0;
  // From version 3. The number of deleted pages that await reuse; where those hold no full XID,
  // the oldest of their XIDs.
  std::uint32_t awaiting_reuse = 0;
};

// Damage unless it is the metapage of a btree in version 2, 3 or 4.
Meta read_meta(PageSource& pages, Page& into);

// Whether the server would scan the index although no row is dead.
bool needs_cleanup(const Context& context, const Meta& meta);

// Brings the fast root and the note about deleted pages up to date, if they are not.
void update_meta(const Context& context, PageStore& pages, std::span<const PageState> states);

}  // namespace pgpvac::index::btree
