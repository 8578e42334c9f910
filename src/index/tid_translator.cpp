#include "index/tid_translator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.hpp"

namespace pgpvac::index {

void TidTranslator::translate(std::span<const Tid> old, Tid* found) {
  std::fill_n(found, old.size(), tidset::TidMap::kGone);
  for (std::size_t first = 0; first < old.size(); first += tidset::TidMap::kMostAtOnce) {
    const std::size_t count = std::min(old.size() - first, tidset::TidMap::kMostAtOnce);
    for (const Staying row : find_staying(old.subspan(first, count)))
      found[first + row.index] = row.tid();
  }
}

std::span<const TidTranslator::Staying> TidTranslator::find_staying(std::span<const Tid> old) {
  if (staying_.size() < old.size()) staying_.resize(old.size());
  const auto [count, may_be_dangling] = map_.find(old, staying_.data());
  kept_ += count;
  removed_ += old.size() - count;
  if (count < old.size() && may_be_dangling && dangling_ == Dangling::is_damage)
    require_none_dangling(old);
  return std::span(staying_).first(count);
}

void TidTranslator::require_none_dangling(std::span<const Tid> old) const {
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
