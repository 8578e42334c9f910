#include "modes/export/table_job.hpp"

namespace pgpvac::row_export {

void Tally::add(const Tally& next) {
  if (next.has_used_page) zero_pages_at_end = 0;
  has_used_page |= next.has_used_page;
  for (const auto counter :
       {&Tally::rows, &Tally::bytes, &Tally::guessed, &Tally::damaged, &Tally::in_doubt,
        &Tally::given_up, &Tally::recovered, &Tally::prepared, &Tally::tuples_lost,
        &Tally::pages_lost, &Tally::dead_pointers, &Tally::other_pointers, &Tally::zero_pages,
        &Tally::zero_pages_at_end, &Tally::pages_past_wal}) {
    this->*counter += next.*counter;
  }
}

bool RawValueLog::add(const Entry& entry) {
  const std::scoped_lock lock(state_->mutex);
  for (Entry& known : entries_.span().first(state_->size)) {
    if (known.table != entry.table || known.column.str() != entry.column.str()) continue;
    const std::uint64_t count = known.count + entry.count;
    if (entry.first < known.first) known = entry;
    known.count = count;
    return true;
  }
  if (state_->size == entries_.size()) return false;
  entries_[state_->size++] = entry;
  return true;
}

}  // namespace pgpvac::row_export
