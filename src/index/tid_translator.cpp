#include "index/tid_translator.hpp"

#include <fmt/format.h>

#include "base/problem.hpp"

namespace pgpvac::index {

void TidTranslator::translate(std::span<const Tid> old, Tid* found) {
  const std::size_t gone = map_.find(old, found);
  kept_ += old.size() - gone;
  removed_ += gone;
  if (gone == 0 || dangling_ == Dangling::is_dropped) return;
  // A row that stays is never dangling. Asking about it too spares a branch that mispredicts.
  for (const Tid tid : old) {
    if (!map_.is_dangling(tid)) [[likely]]
      continue;
    throw Damage(ProblemCode::index_entry_dangling,
                 fmt::format("an entry leads to ({},{}), {}", tid.block.value, tid.offset,
                             tid.block.value < map_.old_pages().size() ? "where no row starts"
                                                                       : "past the table's end"));
  }
}

}  // namespace pgpvac::index
