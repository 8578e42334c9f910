// The memory of one tree, and its allocator:
//
//   | Arena | nodes, growing upward ...   untouched   ... bitmaps, growing downward |
//
// A builder reserves bytes from one shared counter before it allocates them at either end. The
// counter starts at the size of the free space, so the two ends can never meet.
#pragma once

#include <atomic>

#include "tidset/offset_slot.hpp"
#include "workers/sync.hpp"

namespace pgpvac::tidset {

// One entry of a node: a byte of a block number, and what the node holds for it.
struct Entry {
  unsigned key;
  Slot slot;
};

class alignas(64) Arena {
 public:
  // The most that one call of link() can allocate: a new node on each level, of which the top two
  // and the leaf are of the largest kind. Growing existing nodes takes less.
  static constexpr std::uint64_t kMaxPerLink = 3 * sizeof(DirectNode) + sizeof(TinyNode);

  // The object must be constructed at the start of the memory that it manages, which has `size`
  // bytes.
  explicit Arena(std::uint64_t size);

  std::byte* base() { return reinterpret_cast<std::byte*>(this); }
  NodeRef root() const { return {root_}; }

  // Reserves at least `least` bytes and up to `wanted`, and returns how many; zero if it cannot.
  std::uint64_t reserve(std::uint64_t least, std::uint64_t wanted);
  void unreserve(std::uint64_t bytes) { unreserved_.fetch_add(bytes); }

  // Copies bitmaps into memory that the caller has reserved, without taking the lock. Returns the
  // position of their first word, counted in words from base().
  Slot store_bitmaps(std::span<const Word> words);

  // Adds blocks to the leaf of `group`, which covers the blocks from group * kFanout on. It takes
  // the lock. The caller must have reserved kMaxPerLink bytes; the result is how many of them were
  // used.
  std::uint64_t link(std::uint32_t group, std::span<const Entry> blocks, std::uint64_t tid_count);

  std::uint64_t tid_count() const { return tid_count_; }
  std::uint64_t block_count() const { return block_count_; }
  std::uint64_t bytes_used() const { return nodes_end_ + (size_ - bitmaps_start_.load()); }
  // The two stretches of memory that are in use: that of the nodes, and that of the bitmaps.
  std::array<MutableBytes, 2> used_parts() {
    const MutableBytes all(base(), size_);
    return {all.first(nodes_end_), all.subspan(bitmaps_start_)};
  }
  double seconds_waited() const { return seconds_waited_; }

 private:
  void lock();
  NodeRef allocate_node(std::size_t capacity);
  void release_node(NodeRef node);
  void add_entries(Slot& node, std::span<const Entry> entries);
  void insert(Slot& node, unsigned level, std::uint32_t group, std::span<const Entry> blocks);

  [[maybe_unused]] DirectNode empty_node_{};  // what NodeRef{} refers to
  std::uint64_t size_;
  std::atomic<std::uint64_t> unreserved_;
  std::atomic<std::uint64_t> bitmaps_start_;

  workers::Mutex mutex_{};  // guards the nodes, and the members below
  Slot root_ = 0;
  std::array<NodeRef, kNodeKinds> free_lists_{};  // for each kind, a list of replaced nodes
  std::uint64_t nodes_end_ = sizeof(Arena);
  std::uint64_t tid_count_ = 0;
  std::uint64_t block_count_ = 0;
  double seconds_waited_ = 0;
};

}  // namespace pgpvac::tidset
