#include "index/spgist/page.hpp"

#include <fmt/core.h>

#include "base/byte_reader.hpp"

namespace pgpvac::index::spgist {
namespace {

constexpr std::uint16_t kKnownFlags = flag::kMeta | flag::kDeleted | flag::kLeaf | flag::kNulls;
constexpr std::size_t kMagicAt = kPageHeaderSize;  // SpGistMetaPageData.magicNumber

bool is_valid_in(BlockNumber block, PageView page, const Special& special) {
  if (special.page_id != kPageId || (special.flags & ~kKnownFlags) != 0) return false;
  if (block == kMetaBlock) {
    return special.flags == flag::kMeta && load<std::uint32_t>(page.data() + kMagicAt) == kMagic;
  }
  if (block > kNullsRootBlock) return !special.has(flag::kMeta);
  return (special.flags & ~flag::kLeaf) == (block == kNullsRootBlock ? flag::kNulls : 0);
}

}  // namespace

Role role_of(BlockNumber block, PageView page) {
  const bool is_fixed = block <= kNullsRootBlock;
  if (page.is_new()) {
    if (!is_fixed) return Role::unused;
    throw Damage(ProblemCode::index_page, "the SP-GiST index's metapage or root is blank", {},
                 block.value);
  }
  const auto special = load_special<Special>(page);
  if (!is_valid_in(block, page, special)) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("this is no SP-GiST page for this block: id {:#x}, flags {:#x}",
                             special.page_id, special.flags),
                 {}, block.value);
  }
  if (block == kMetaBlock) return Role::meta;
  if (special.has(flag::kDeleted) || (!is_fixed && page.last_offset() == 0)) return Role::unused;
  if (!special.has(flag::kLeaf)) return Role::inner;
  return is_fixed ? Role::root_leaf : Role::leaf;
}

void Tuple::append_downlinks(std::vector<Tid>& downlinks) const {
  ByteReader reader(bytes_, ProblemCode::index_page);
  const auto header = reader.read<std::uint32_t>();
  reader.align(kMaxAlign);
  reader.skip(header >> kPrefixSizeShift);
  for (std::uint32_t nodes = header >> kNodeCountShift & kNodeCountMask; nodes > 0; --nodes) {
    const Tid target = load_tid(reader.take(kTidSize).data());
    const std::size_t size = reader.read<std::uint16_t>() & IndexTuple::kSizeMask;
    // If the size is less than a header's, the difference wraps around and skip() throws.
    reader.skip(size - kIndexTupleHeaderSize);
    if (target.offset != 0) downlinks.push_back(target);
  }
}

void Tuple::form_dead_tuple(std::byte* tuple, TupleState state) {
  std::memset(tuple, 0, kDeadTupleSize);
  store(tuple,
        static_cast<std::uint32_t>(kDeadTupleSize << kSizeShift | static_cast<std::size_t>(state)));
  store_tid(tuple + kTidAt, {kNoBlock, 0});
}

Tuple root_leaf_tuple(PageView page, OffsetNumber offset) {
  const Tuple tuple(page, offset);
  if (!tuple.is_live() || tuple.next() != 0) {
    throw Damage(ProblemCode::index_page, "a root leaf's tuple is chained or not live", offset);
  }
  return tuple;
}

void expect_live_root(BlockNumber block, PageView page) {
  if (block <= kNullsRootBlock && !Tuple(page, 1).is_live()) {
    throw Damage(ProblemCode::index_page, "the root's inner tuple is not live", 1);
  }
}

Chains::Chains(PageView page) {
  const OffsetNumber last = checked_last_offset(page);
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const Tuple tuple(page, offset);
    if (!tuple.is_live()) continue;
    ++live_count_;
    is_head_[offset] = true;
    next_[offset] = tuple.next();
  }
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const OffsetNumber next = next_[offset];
    if (next == 0) continue;
    if (next > last || !is_head_[next]) {
      throw Damage(ProblemCode::index_page,
                   fmt::format("the chain leads to offset {}, which is not live, or on another "
                               "chain",
                               next),
                   offset);
    }
    is_head_[next] = false;
  }
  // The loop above has shown that no tuple has two predecessors, so a walk from a head must end. A
  // circle has no head, so its tuples are the ones that no such walk reaches.
  std::uint32_t reached = 0;
  for (OffsetNumber head = 1; head <= last; ++head) {
    if (!is_head_[head]) continue;
    for (OffsetNumber offset = head; offset != 0; offset = next_[offset]) ++reached;
  }
  if (reached != live_count_) throw Damage(ProblemCode::index_page, "a chain runs in a circle");
}

}  // namespace pgpvac::index::spgist
