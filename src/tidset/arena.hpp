// The memory of one tree:
//
//   | Arena | nodes, growing upward ...   untouched   ... bitmaps, growing downward |
//
// Every byte is reserved before it is allocated, so the two ends cannot meet.
#pragma once

#include <atomic>

#include "tidset/offset_slot.hpp"
#include "workers/sync.hpp"

namespace pgpvac::tidset {

struct Entry {
  unsigned key;
  Slot slot;
};

class alignas(64) Arena {
 public:
  // The most that link() allocates: a whole path, with a full leaf. Growing a node takes less.
  static constexpr std::uint64_t kMostPerLink = 3 * sizeof(DirectNode) + sizeof(TinyNode);

  // `size` is that of the memory at whose start this object stands.
  explicit Arena(std::uint64_t size);

  std::byte* base() { return reinterpret_cast<std::byte*>(this); }
  NodeRef root() const { return {root_}; }

  // Reserves at least `least` bytes and up to `wanted`, and returns how many; zero if it cannot.
  std::uint64_t reserve(std::uint64_t least, std::uint64_t wanted);
  void unreserve(std::uint64_t bytes) { unreserved_.fetch_add(bytes); }

  // Copies bitmaps into reserved memory, without the lock. Returns the place of their first word.
  Slot store_bitmaps(std::span<const Word> words);

  // Adds blocks to the leaf of `group`, under the lock. Returns the reserved bytes that it took.
  std::uint64_t link(std::uint32_t group, std::span<const Entry> blocks, std::uint64_t tid_count);

  std::uint64_t tid_count() const { return tid_count_; }
  std::uint64_t block_count() const { return block_count_; }
  std::uint64_t bytes_used() const { return nodes_end_ + (size_ - bitmaps_start_.load()); }
  // The nodes, and the bitmaps.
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

  workers::Mutex mutex_{};  // guards the nodes, and all below
  Slot root_ = 0;
  std::array<NodeRef, kNodeKinds> outgrown_{};  // lists of nodes to use again
  std::uint64_t nodes_end_ = sizeof(Arena);
  std::uint64_t tid_count_ = 0;
  std::uint64_t block_count_ = 0;
  double seconds_waited_ = 0;
};

}  // namespace pgpvac::tidset
