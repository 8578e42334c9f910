#include "index/plain_items.hpp"

namespace pgpvac::index {

Sweep sweep_index_tuples(PageView page, tidset::Reader& dead, Page& edited) {
  return sweep_items(page, dead, edited,
                     [page](OffsetNumber offset) { return IndexTuple(page, offset).tid(); });
}

void translate_index_tuples(PageView page, TidTranslator& tids, Page& into) {
  constexpr std::size_t kTidAt = 0;  // IndexTupleData.t_tid
  translate_items(page, kTidAt, tids, into,
                  [page](OffsetNumber offset) { return IndexTuple(page, offset); });
}

void list_index_tuples(PageView page, std::vector<Entry>& entries) {
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    entries.push_back({IndexTuple(page, offset).tid(), offset});
  }
}

}  // namespace pgpvac::index
