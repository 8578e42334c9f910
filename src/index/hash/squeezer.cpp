#include "index/hash/squeezer.hpp"

#include <algorithm>

#include "index/page_builder.hpp"

namespace pgpvac::index::hash {
namespace {

// Tuples are moved in the server's own record types, from hash_xlog.h. A scan keeps a pin on its
// bucket's primary page, and the replay of these types takes a cleanup lock on that page. So on a
// standby no scan of the bucket runs while a tuple moves.
constexpr RecordType kHashMovePageContents{ResourceManager::hash,
                                           0x70};                    // XLOG_HASH_MOVE_PAGE_CONTENTS
constexpr RecordType kHashSqueezePage{ResourceManager::hash, 0x80};  // XLOG_HASH_SQUEEZE_PAGE
constexpr RecordType kHashDelete{ResourceManager::hash, 0x90};       // XLOG_HASH_DELETE

// The block IDs under which replay expects each page. The target may also be the primary page, or
// the page before the source. It then appears only once, under kTargetId.
constexpr std::uint8_t kPrimaryId = 0;
constexpr std::uint8_t kTargetId = 1;
constexpr std::uint8_t kSourceId = 2;
constexpr std::uint8_t kPreviousId = 3;
constexpr std::uint8_t kNextId = 4;
constexpr std::uint8_t kBitmapId = 5;
constexpr std::uint8_t kMetaId = 6;

struct Tuple {
  std::array<std::byte, kTupleSize> bytes;

  std::uint32_t hash() const { return load<std::uint32_t>(bytes.data() + kIndexTupleHeaderSize); }
};

std::vector<Tuple> load_tuples(const Page& page) {
  std::vector<Tuple> tuples;
  tuples.reserve(kTuplesPerPage);
  for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
    const Bytes bytes = IndexTuple(page.view(), offset).bytes();
    if (bytes.size() != kTupleSize) page.view().throw_bad_item(offset);
    tuples.push_back(load<Tuple>(bytes.data()));
  }
  return tuples;
}

// Replaces the tuples of a page. Their LP_DEAD marks are lost, but those are only hints, and scans
// set them again.
void store_tuples(Page& page, std::span<const Tuple> tuples) {
  const Page before = page;
  PageBuilder builder(before.view(), page);
  for (const Tuple& tuple : tuples) builder.add(tuple.bytes);
  builder.finish();
}

void set_link(Page& page, BlockNumber Special::*link, BlockNumber to) {
  Special special = read_special(page.view());
  special.*link = to;
  store_special(page, special);
  zero_hole(page);
}

}  // namespace

Squeezer::Squeezer(const Context& context, PageStore& pages, std::span<PageState> states)
    : pages_(pages), states_(states), group_(pages), meta_(read_meta(context, pages)) {}

void Squeezer::squeeze(std::uint32_t bucket_number) {
  if (bucket_number > meta_.max_bucket) return;
  bucket_ = read_bucket(pages_, meta_, bucket_number);
  if (bucket_.primary.has(flag::kBeingSplit | flag::kBeingPopulated)) return;
  if (bucket_.primary.has(flag::kNeedsSplitCleanup)) finish_split_cleanup();

  // Empty pages go first, because nothing has to move for them.
  const std::vector<ChainLink>& chain = bucket_.chain;
  std::size_t tuples = chain.front().tuples;
  for (std::size_t index = chain.size() - 1; index > 0 && !pages_.interrupted(); --index) {
    tuples += chain[index].tuples;
    if (chain[index].tuples == 0) free_page(index, index - 1);
  }
  const std::size_t needed = std::max<std::size_t>(1, divide_up(tuples, kTuplesPerPage));
  for (std::size_t target = 0; chain.size() > needed && !pages_.interrupted();) {
    if (chain[target].tuples + chain.back().tuples <= kTuplesPerPage) {
      free_page(chain.size() - 1, target);
    } else {
      fill_from_last(target++);
    }
  }
}

// Removes the tuples that a finished split has copied to the new bucket, and then clears the flag
// that says they are there.
void Squeezer::finish_split_cleanup() {
  for (std::size_t index = 0; index < bucket_.chain.size(); ++index) {
    Page& page = start_record(index);
    std::vector<Tuple> tuples = load_tuples(page);
    const std::size_t dropped = std::erase_if(tuples, [&](const Tuple& tuple) {
      return meta_.bucket_of(tuple.hash()) != bucket_.number;
    });
    if (dropped == 0) continue;
    store_tuples(page, tuples);
    // xl_hash_delete: clear_dead_marking, is_primary_bucket_page.
    constexpr bool kClearDeadMarking = false;
    group_.commit(WalRecordSpec(kHashDelete).add(kClearDeadMarking, index == 0));
    bucket_.chain[index].tuples = tuples.size();
    dropped_tuples_ += dropped;
  }
  group_.start();
  bucket_.primary.flags &= ~flag::kNeedsSplitCleanup;
  store_special(group_.read(bucket_.chain.front().block), bucket_.primary);
  group_.commit(full_page_images_record());
}

// Fills the target with tuples from the chain's last page, which has more than will fit.
void Squeezer::fill_from_last(std::size_t target) {
  const auto room = static_cast<std::uint16_t>(kTuplesPerPage - bucket_.chain[target].tuples);
  if (room == 0) return;
  Page& target_page = start_record(target);
  Page& source_page = group_.read(bucket_.chain.back().block, kSourceId);
  move_tuples(bucket_.chain.size() - 1, source_page, target, target_page);
  // xl_hash_move_page_contents: ntups, is_prim_bucket_same_wrt.
  group_.commit(WalRecordSpec(kHashMovePageContents).add(room, target == 0));
}

// Moves the tuples of an overflow page to the target, takes the page out of the chain and marks it
// as free in the bitmap. If the page is empty, the target must be the page before it: from
// PostgreSQL 17 on, replay would not read another overflow page that receives no tuples.
void Squeezer::free_page(std::size_t index, std::size_t target) {
  std::vector<ChainLink>& chain = bucket_.chain;
  const ChainLink freed = chain[index];
  const BlockNumber previous = chain[index - 1].block;
  const BlockNumber next = index + 1 < chain.size() ? chain[index + 1].block : kNoBlock;
  const bool target_is_previous = target == index - 1;

  Page& target_page = start_record(target);
  Page& page = group_.read(freed.block, kSourceId);
  if (freed.tuples != 0) move_tuples(index, page, target, target_page);
  page.initialise(sizeof(Special));
  store_special(page, Special{});
  set_link(target_is_previous ? target_page : group_.read(previous, kPreviousId), &Special::next,
           next);
  if (next != kNoBlock) set_link(group_.read(next, kNextId), &Special::previous, previous);
  release_in_bitmap(freed.block);
  // xl_hash_squeeze_page: prevblkno, nextblkno, ntups, is_prim_bucket_same_wrt,
  // is_prev_bucket_same_wrt.
  group_.commit(WalRecordSpec(kHashSqueezePage)
                    .add(previous, next, static_cast<std::uint16_t>(freed.tuples), target == 0,
                         target_is_previous));

  chain.erase(chain.begin() + static_cast<std::ptrdiff_t>(index));
  states_[freed.block.value] = PageState::reusable;
  ++freed_pages_;
}

// Starts a record with the primary page, which replay locks, and the target. Returns the target's
// page.
Page& Squeezer::start_record(std::size_t target) {
  group_.start();
  if (target != 0) group_.read(bucket_.chain.front().block, kPrimaryId);
  return group_.read(bucket_.chain[target].block, kTargetId);
}

// Moves as many tuples as fit, and keeps both pages sorted by hash code.
void Squeezer::move_tuples(std::size_t source, Page& source_page, std::size_t target,
                           Page& target_page) {
  const std::vector<Tuple> from = load_tuples(source_page);
  const std::vector<Tuple> to = load_tuples(target_page);
  const std::size_t count = std::min(from.size(), kTuplesPerPage - to.size());
  std::vector<Tuple> merged(to.size() + count);
  std::ranges::merge(to, std::span(from).first(count), merged.begin(), {}, &Tuple::hash,
                     &Tuple::hash);
  store_tuples(target_page, merged);
  store_tuples(source_page, std::span(from).subspan(count));
  bucket_.chain[target].tuples += count;
  bucket_.chain[source].tuples -= count;
}

void Squeezer::release_in_bitmap(BlockNumber block) {
  const BitmapBit bit = meta_.bit_of(block);
  Page& bitmap = group_.read(bit.block, kBitmapId);
  expect_in_use(bitmap.view(), bit, block);
  bitmap.bytes.at(bit.byte) &= ~bit.mask;
  if (bit.number < meta_.first_free_bit) {
    meta_.first_free_bit = bit.number;
    store(group_.read(kMetaBlock, kMetaId).data() + kPageHeaderSize, meta_);
  }
}

}  // namespace pgpvac::index::hash
