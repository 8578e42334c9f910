#include "tidset/arena.hpp"

#include <chrono>

namespace pgpvac::tidset {

Arena::Arena(std::uint64_t size)
    : size_(std::min(size, kAddressableBytes) / sizeof(Word) * sizeof(Word)),
      unreserved_(size_ - sizeof(Arena)),
      bitmaps_start_(size_) {
  static_assert(offsetof(Arena, empty_node_) == 0 && sizeof(Arena) % kNodeAlignment == 0);
}

std::uint64_t Arena::reserve(std::uint64_t least, std::uint64_t wanted) {
  std::uint64_t left = unreserved_.load();
  while (left >= least) {
    const std::uint64_t granted = std::min(left, wanted);
    if (unreserved_.compare_exchange_weak(left, left - granted)) return granted;
  }
  return 0;
}

Slot Arena::store_bitmaps(std::span<const Word> words) {
  const std::uint64_t start = bitmaps_start_.fetch_sub(words.size_bytes()) - words.size_bytes();
  std::memcpy(base() + start, words.data(), words.size_bytes());
  return static_cast<Slot>(start / sizeof(Word));
}

std::uint64_t Arena::link(std::uint32_t group, std::span<const Entry> blocks,
                          std::uint64_t tid_count) {
  lock();
  const std::uint64_t end_before = nodes_end_;
  insert(root_, kLevels - 1, group, blocks);
  tid_count_ += tid_count;
  block_count_ += blocks.size();
  const std::uint64_t taken = nodes_end_ - end_before;
  mutex_.unlock();
  return taken;
}

// Reads the clock only if it has to wait.
void Arena::lock() {
  if (mutex_.try_lock()) return;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  mutex_.lock();
  seconds_waited_ += std::chrono::duration<double>(Clock::now() - start).count();
}

NodeRef Arena::allocate_node(std::size_t capacity) {
  unsigned kind = 0;
  while (kind + 1 < kNodeKinds && kNodeShapes[kind].capacity < capacity) ++kind;
  NodeRef node = free_lists_[kind];
  if (node.slot != 0) {
    free_lists_[kind] = load<NodeRef>(base() + node.position());
  } else {
    node = NodeRef::at(nodes_end_, kind);
    nodes_end_ += kNodeShapes[kind].bytes;
  }
  std::memset(base() + node.position(), 0, kNodeShapes[kind].bytes);
  return node;
}

// The free list of each kind is linked through the first bytes of its nodes.
void Arena::release_node(NodeRef node) {
  store(base() + node.position(), free_lists_[node.kind()]);
  free_lists_[node.kind()] = node;
}

// Replaces the node by a larger one if the entries do not fit.
void Arena::add_entries(Slot& node, std::span<const Entry> entries) {
  const NodeRef old{node};
  auto size = old.visit(base(), [](const auto& typed) {
    return static_cast<unsigned>(typed.slots.size() - std::ranges::count(typed.slots, 0U));
  });
  const auto append = [&](Entry entry) {
    NodeRef{node}.visit(
        base(), [&](auto& typed) { typed.slots[typed.add_key(entry.key, size++)] = entry.slot; });
  };
  if (old.slot == 0 || size + entries.size() > kNodeShapes[old.kind()].capacity) {
    node = allocate_node(size + entries.size()).slot;
    size = 0;
    for (unsigned key = 0; (key = old.first_key_from(base(), key)) < kFanout; ++key)
      append({key, old.find(base(), key)});
    if (old.slot != 0) release_node(old);
  }
  for (const Entry& entry : entries) append(entry);
}

void Arena::insert(Slot& node, unsigned level, std::uint32_t group, std::span<const Entry> blocks) {
  if (level == 0) {
    add_entries(node, blocks);
    return;
  }
  // The top two levels always get the largest and fastest kind of node. Every lookup passes through
  // them, and they need only one node for each 128 GB of table.
  if (node == 0 && level >= 2) node = allocate_node(kFanout).slot;
  const unsigned key = key_at(group * kFanout, level);
  const Slot old_child = NodeRef{node}.find(base(), key);
  Entry child{key, old_child};
  insert(child.slot, level - 1, group, blocks);
  if (old_child == 0) {
    add_entries(node, {&child, 1});
  } else if (child.slot != old_child) {
    NodeRef{node}.visit(base(),
                        [&](auto& typed) { typed.slots[typed.place_of(key)] = child.slot; });
  }
}

}  // namespace pgpvac::tidset
