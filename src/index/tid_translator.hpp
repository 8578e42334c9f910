// Gives the heap TIDs of an index that is being rewritten their new values, and counts them.
#pragma once

#include <span>

#include "tidset/tid_map.hpp"

namespace pgpvac::index {

// What to do with an entry that leads to no row, not even a dead one.
enum class Dangling {
  is_damage,  // it may be all that is left of a lost row
  is_dropped,
};

class TidTranslator {
 public:
  TidTranslator(const tidset::TidMap& map, Dangling dangling) : map_(map), dangling_(dangling) {}

  // Fills `found` with each row's new TID, or with one that is_gone(). Rising TIDs stay rising.
  // Each entry of the index must pass through here once. Throws Damage, without a block.
  void translate(std::span<const Tid> old, Tid* found);

  static bool is_gone(Tid found) { return found.offset == 0; }

  std::uint64_t kept() const { return kept_; }
  std::uint64_t removed() const { return removed_; }

 private:
  const tidset::TidMap& map_;
  Dangling dangling_;
  std::uint64_t kept_ = 0;
  std::uint64_t removed_ = 0;
};

}  // namespace pgpvac::index
