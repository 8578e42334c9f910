#include "modes/vacuum/footprint.hpp"

#include <algorithm>

#include "catalog_writer/in_place.hpp"
#include "format/maps.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::vacuum {
namespace {

using commit::Bound;
using commit::Footprint;
using commit::RelationWrites;

// The pages that the visibility map does not rule out. A damaged map page rules none out.
std::uint64_t unfrozen_pages(const TableJob& job, bool checksums) {
  storage::PageReader map(datadir::fork_path(job.path, Fork::visibility_map),
                          job.visibility_map_end.value_or(BlockNumber{}), checksums);
  std::vector<std::uint8_t> bits(visibility_map::kBlocksPerPage);
  std::uint64_t frozen = 0;
  Page page;
  for (BlockNumber block; job.settings.skip_pages && block < map.end(); ++block) {
    if (map.try_read(block, page)) continue;
    visibility_map::decode(page.view(), bits);
    frozen += std::count(bits.begin(), bits.end(), visibility_map::kBothBits);
  }
  return job.end.value - std::min<std::uint64_t>(frozen, job.end.value);
}

// With up to `map_pages` of its maps.
RelationWrites writes_of(const RelationJob& files, bool logged, std::uint64_t pages,
                         std::uint64_t map_pages) {
  RelationWrites writes{.locator = files.relation->locator,
                        .logged = logged,
                        .size = files.end.value,
                        .pages = pages,
                        .map_pages = std::min(map_pages, files.map_pages())};
  if (writes.map_pages == 0) return writes;
  const auto extend = [&](std::optional<BlockNumber> end, std::uint32_t wanted) {
    writes.new_map_pages += wanted - std::min(wanted, end.value_or(BlockNumber{}).value);
    writes.new_files += end ? 0 : 1;
  };
  extend(files.free_space_map_end, free_space_map::page_count(files.end));
  if (files.relation->has_rows())
    extend(files.visibility_map_end, visibility_map::page_count(files.end));
  writes.new_map_pages = std::min(writes.new_map_pages, writes.map_pages);
  return writes;
}

// An index gets a free space map only when one of its pages can be reused. Its metapage and its
// root never can.
bool may_get_map(const IndexJob& index) {
  return index.method != nullptr && index.method->traits.uses_free_space_map && index.end.value > 2;
}

void add_catalogs(Footprint& footprint, const cluster::Cluster& cluster, const Plan& plan) {
  catalog_writer::add_to_footprint(footprint, cluster.source(), cluster.databases,
                                   plan.tables.size() + plan.index_count);
}

}  // namespace

Footprint most_footprint(const cluster::Cluster& cluster, const Plan& plan, Bound bound) {
  Footprint footprint;
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    const std::uint64_t pages =
        bound == Bound::close ? unfrozen_pages(job, cluster.checksums()) : job.end.value;
    RelationWrites heap = writes_of(job, job.logged(), pages, job.map_pages());
    // Where every page is frozen, the maps change only if a part of them is missing.
    if (pages == 0) heap.map_pages = heap.new_map_pages;
    heap.truncated_pages = job.settings.truncate ? pages : 0;
    footprint.add(heap);
    if (pages == 0) continue;
    std::uint64_t map_pages = heap.map_pages;
    for (const IndexJob& index : job.indexes) {
      if (job.keeps_dead) break;
      const std::uint64_t own_map_pages = may_get_map(index) ? index.map_pages() : 0;
      footprint.add(writes_of(index, job.logged(), index.blocks_to_sweep(), own_map_pages));
      map_pages += own_map_pages;
    }
    footprint.stop_pages = std::max(footprint.stop_pages, map_pages);
  }
  add_catalogs(footprint, cluster, plan);
  return footprint;
}

Footprint counted_footprint(const cluster::Cluster& cluster, const Plan& plan,
                            const Tallies& tallies) {
  Footprint footprint;
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    const TableTally& tally = tallies.of(job);
    RelationWrites heap =
        writes_of(job, job.logged(), tally.heap.pages_written, tally.map_pages_written);
    heap.truncated_pages = tally.finished ? job.end - tally.new_end : 0;
    footprint.add(heap);
    // The tally counts the pages of the table's and its indexes' maps together.
    std::uint64_t map_pages = tally.map_pages_written - heap.map_pages;
    for (const IndexJob& index : job.indexes) {
      const RelationWrites writes =
          writes_of(index, job.logged(), tallies.of(index).pages_written, map_pages);
      footprint.add(writes);
      map_pages -= writes.map_pages;
    }
  }
  add_catalogs(footprint, cluster, plan);
  return footprint;
}

}  // namespace pgpvac::vacuum
