#include "index/bloom/page.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::bloom {

Meta read_meta(PageSource& pages, Page& page) {
  pages.read(kMetaBlock, page);
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  if (meta.magic != Meta::kMagic || meta.signature_words == 0 ||
      meta.signature_words > Meta::kLongestSignature ||
      page.view().lower() != kPageHeaderSize + sizeof(Meta)) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("this is no bloom metapage: magic {:#x}, signatures of {} words",
                             meta.magic, meta.signature_words),
                 {}, kMetaBlock.value);
  }
  return meta;
}

Tuples::Tuples(BlockNumber block, PageView page) : page_(page) {
  if (page.is_new() && block != kMetaBlock) return;
  const auto special = load_special<Special>(page);
  const std::size_t bytes = page.lower() - kPageHeaderSize;
  bool is_sound = false;
  if (block == kMetaBlock) {
    is_sound = special.flags == Special::kMeta && special.tuples == 0;
  } else if (special.tuples == 0) {
    is_sound = (special.flags & ~Special::kDeleted) == 0 && bytes == 0;
  } else {
    size_ = bytes / special.tuples;
    is_sound = special.flags == 0 && bytes % special.tuples == 0 && size_ > kTidSize &&
               size_ % sizeof(std::uint16_t) == 0;
  }
  if (!is_sound || special.page_id != Special::kPageId || page.upper() != page.special()) {
    throw Damage(
        ProblemCode::index_page,
        fmt::format("no page of a bloom index has id {:#x}, flags {:#x} and {} tuples in {} bytes",
                    special.page_id, special.flags, special.tuples, bytes));
  }
  count_ = special.tuples;
  is_free_ = special.flags == Special::kDeleted;
}

void Tuples::copy(std::span<const Tid> tids, Page& into) const {
  into.initialise(sizeof(Special));
  Special special;
  std::size_t lower = kPageHeaderSize;
  for (std::size_t i = 0; i < count_; ++i) {
    if (tids[i].offset == 0) continue;
    std::memcpy(into.data() + lower, at(i), size_);
    store_tid(into.data() + lower, tids[i]);
    lower += size_;
    ++special.tuples;
  }
  if (special.tuples == 0) special.flags = Special::kDeleted;
  store_special(into, special);
  into.set_lower(lower);
}

}  // namespace pgpvac::index::bloom
