// Objects in memory that workers forked later share with their leader.
#pragma once

#include <cassert>
#include <span>
#include <type_traits>

#include "base/mapping.hpp"

namespace pgpvac::workers {

// Elements start out as zero bytes, and no constructor runs, so untouched ones take no memory.
template <typename T>
class SharedArray {
  static_assert(std::is_trivially_destructible_v<T>,
                "a pointer to one process's heap is of no use");

 public:
  explicit SharedArray(std::size_t size)
      : memory_(Mapping::shared_memory(size * sizeof(T))), size_(size) {}

  std::span<T> span() const { return {reinterpret_cast<T*>(memory_.bytes().data()), size_}; }
  T& operator[](std::size_t index) const {
    assert(index < size_);
    return span()[index];
  }
  std::size_t size() const { return size_; }

 private:
  Mapping memory_;
  std::size_t size_;
};

template <typename T>
class Shared {
 public:
  T& operator*() const { return storage_[0]; }
  T* operator->() const { return &storage_[0]; }

 private:
  SharedArray<T> storage_{1};
};

}  // namespace pgpvac::workers
