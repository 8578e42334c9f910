#include "modes/estimate/index_sample.hpp"

#include <algorithm>
#include <cmath>

#include "index/btree/btree.hpp"
#include "index/hnsw/hnsw.hpp"

namespace pgpvac::estimate {
namespace {

// Without the items that lead to no row, such as a btree's high key. HNSW's neighbor tuples are no
// such items: each belongs to an entry.
double bytes_of_entries(const index::AccessMethod& method, PageView page,
                        std::span<const index::Entry> entries) {
  const auto used =
      static_cast<double>(page.lower() - kPageHeaderSize + page.special() - page.upper());
  if (entries.front().offset == 0 || &method == &index::hnsw::method()) return used;
  double items = 1;
  for (std::size_t i = 1; i < entries.size(); ++i)
    items += entries[i].offset != entries[i - 1].offset ? 1 : 0;
  const double bytes_per_entry = used / static_cast<double>(entries.size());
  return used - std::max(0.0, page.last_offset() - items) * bytes_per_entry;
}

}  // namespace

IndexFigures sample_index(PageVisits& visits, const Target& table, const HeapSample& heap,
                          const IndexTarget& index, std::uint32_t pages) {
  const cluster::Cluster& cluster = visits.cluster();
  const index::Context context{&cluster.version(),
                               index.end,
                               cluster.transactions.next_xid(),
                               table.rules.cutoffs.oldest_xmin,
                               nullptr,
                               &index.relation->description};
  IndexFigures seen;
  std::vector<index::Entry> entries;
  const auto count_page = [&](BlockNumber block, PageView page) {
    entries.clear();
    index.method->verifier->list_entries(context, block, page, entries);
    if (entries.empty()) return;
    double dead = 0;
    double chance_of_no_dead = 1;
    double chance_of_all_dead = 1;
    for (const index::Entry& entry : entries) {
      const double share = heap.dead_share_at(entry.heap_tid.block);
      dead += share;
      chance_of_no_dead *= 1 - share;
      chance_of_all_dead *= share;
    }
    const auto count = static_cast<double>(entries.size());
    seen.entries += count;
    seen.entry_bytes += bytes_of_entries(*index.method, page, entries);
    seen.removed += dead;
    seen.pages_emptied += chance_of_all_dead;
    const double written = 1 - chance_of_no_dead;
    seen.pages_written += written;
    if (written == 0 || table.columns != nullptr) return;
    // Even an image without entries has its headers.
    const double kept_share = std::max(1 - dead / count, 0.03);
    seen.images.add(visits.image_of(page), written * kept_share);
  };

  // The first page is a metapage or a root, and would spoil a very small sample.
  BlockSet blocks;
  blocks.add({{pages < index.end.value ? 1U : 0U}, index.end});
  const std::uint32_t visited =
      visits.visit({table.ref.database, index.relation},
                   blocks.spread(pages, index.relation->oid.value), count_page);
  if (visited == 0) return {};
  const double weight = static_cast<double>(blocks.size()) / visited;
  return {
      seen.entries * weight,       seen.entry_bytes * weight,
      seen.removed * weight,       seen.pages_written * weight,
      seen.pages_emptied * weight, {seen.images.plain * weight, seen.images.compressed * weight}};
}

std::uint32_t rewritten_pages(const IndexTarget& index, const IndexFigures& figures,
                              double entries) {
  const index::Traits& traits = index.method->traits;
  // An index without TIDs comes out empty: a metapage, a page of its map, and a page of summaries.
  if (index.method->vacuumer == nullptr) return std::min(index.end.value, 3U);
  if (!traits.repacks || (entries > 0 && figures.entries == 0)) return index.end.value;
  // Of the methods that repack, only a btree has a fillfactor, and no root while it is empty.
  const bool is_btree = index.method == &index::btree::method();
  if (entries == 0) return is_btree ? 1 : 2;
  const double fill =
      is_btree ? index.relation->fillfactor().value_or(index::btree::kDefaultFillfactor) : 100;
  constexpr double kOverheadOfPage = 64;
  const double bytes_per_entry = figures.entry_bytes / figures.entries;
  const double room = std::max(kPageSize * fill / 100 - kOverheadOfPage, bytes_per_entry);
  const double leaves = std::ceil(entries * bytes_per_entry / room);
  if (index.method == &index::hnsw::method())
    return static_cast<std::uint32_t>(std::min<double>(1 + leaves, index.end.value));
  constexpr double kShortestPivot = 20;
  const double above_leaves =
      leaves > 1 ? std::ceil(leaves * std::max(bytes_per_entry, kShortestPivot) / (0.7 * kPageSize))
                 : 0;
  return static_cast<std::uint32_t>(std::min<double>(1 + leaves + above_leaves, UINT32_MAX));
}

}  // namespace pgpvac::estimate
