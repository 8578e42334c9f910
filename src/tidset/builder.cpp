#include <cassert>

#include "tidset/tid_set.hpp"

namespace pgpvac::tidset {

bool Builder::add(BlockNumber block, const OffsetSet& offsets) {
  assert(!offsets.empty() && !offsets.contains(0) && block != kNoBlock);
  if (block.value / kFanout != group_) {
    publish();
    group_ = block.value / kFanout;
  }
  assert(block_count_ < kFanout);

  const unsigned count = offsets.size();
  const unsigned words = count > kMaxEmbedded ? write_bitmap(offsets, &bitmaps_[word_count_]) : 0;
  if (!reserve(Arena::kMaxPerLink + (word_count_ + words) * sizeof(Word))) return false;
  blocks_[block_count_++] = {key_at(block.value, 0),
                             words != 0 ? kFirstBitmapSlot + word_count_ : embed(offsets)};
  word_count_ += words;
  tid_count_ += count;
  return true;
}

void Builder::flush() {
  publish();
  if (reserved_bytes_ != 0) arena_->unreserve(reserved_bytes_);
  reserved_bytes_ = 0;
}

bool Builder::reserve(std::uint64_t bytes) {
  // Reserving a little more than is needed spares most blocks an atomic operation on the shared
  // counter. The amount is small enough for the smallest arena.
  constexpr std::uint64_t kAheadBytes = 1024;
  if (reserved_bytes_ < bytes) {
    const std::uint64_t missing = bytes - reserved_bytes_;
    reserved_bytes_ += arena_->reserve(missing, missing + kAheadBytes);
  }
  return reserved_bytes_ >= bytes;
}

void Builder::publish() {
  if (block_count_ == 0) return;
  const std::span blocks(blocks_.data(), block_count_);
  const Slot first_word = arena_->store_bitmaps({bitmaps_.data(), word_count_});
  for (Entry& entry : blocks)
    if (is_bitmap(entry.slot)) entry.slot += first_word;
  reserved_bytes_ -= word_count_ * sizeof(Word) + arena_->link(group_, blocks, tid_count_);
  block_count_ = 0;
  word_count_ = 0;
  tid_count_ = 0;
}

}  // namespace pgpvac::tidset
