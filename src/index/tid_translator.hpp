// Gives the heap TIDs of an index that is being rewritten their new values, and counts them.
#pragma once

#include <span>
#include <vector>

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

  // Each entry of the index must pass through one of these two, once. Rising TIDs stay rising. Both
  // throw Damage, without a block.
  //
  // Lists the rows that stay, of the TIDs of one page. The result is valid until the next call.
  using Staying = tidset::TidMap::Staying;
  std::span<const Staying> find_staying(std::span<const Tid> old);
  // Fills `found` with each row's new TID, or with one that is_gone().
  void translate(std::span<const Tid> old, Tid* found);

  static bool is_gone(Tid found) { return found.offset == 0; }

  std::uint64_t kept() const { return kept_; }
  std::uint64_t removed() const { return removed_; }

 private:
  void require_none_dangling(std::span<const Tid> old) const;

  const tidset::TidMap& map_;
  Dangling dangling_;
  std::vector<Staying> staying_;
  std::uint64_t kept_ = 0;
  std::uint64_t removed_ = 0;
};

}  // namespace pgpvac::index
