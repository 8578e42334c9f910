#include "modes/rewrite/old_files.hpp"

#include "heap/rewrite.hpp"

namespace pgpvac::rewrite {

void OldFork::read(BlockNumber block, Page& into) {
  if (pacer_.stopping()) throw workers::Stopped();
  file_.read(block, into);
  pacer_.charge_read();
}

std::span<const Page> OldFork::read_many(std::span<const BlockNumber> blocks) {
  if (many_.size() < blocks.size()) many_.resize(blocks.size());
  const std::span<Page> pages = std::span(many_).first(blocks.size());
  file_.read_many(blocks, pages);
  for (std::size_t i = 0; i < blocks.size(); ++i) pacer_.charge_read();
  pacer_.advance(blocks.size());
  return pages;
}

void OldFork::release(BlockRange blocks) {
  std::uint64_t newly = 0;
  for (std::uint64_t first = blocks.first.value; first < blocks.end.value;) {
    const std::uint64_t count = std::min(blocks.end.value - first, 64 - first % 64);
    const std::uint64_t bits = UINT64_MAX >> (64 - count) << first % 64;
    newly += std::popcount(bits & ~work_.released[first / 64].fetch_or(bits));
    first += count;
  }
  work_.state->pages_released += newly;
  ++work_.state->ranges_released;
}

heap::StayingRows RowFinder::rows_of(PageView page) {
  if (work_.part->is_logged()) verify_lsn(page, work_.job->last_record);
  plan_ = &planner_.plan(page);
  // The server shows every row of such a page, so which rows the table has is in doubt.
  if (heap::has_wrong_flag(page, *plan_)) throw heap::wrong_flag_damage();
  return {page, *plan_, work_.part->columns};
}

}  // namespace pgpvac::rewrite
