#include "modes/repair/footprint.hpp"

#include <algorithm>

#include "catalog_writer/in_place.hpp"
#include "format/maps.hpp"

namespace pgpvac::repair {
namespace {

using check::Part;
using check::Table;

// `pages_of` says how many pages of a heap or an index are written.
template <typename PagesOf>
commit::Footprint footprint_of(const cluster::Cluster& cluster, const check::Plan& plan,
                               PagesOf pages_of) {
  commit::Footprint footprint;
  const auto add = [&](const Part& part, std::uint64_t map_pages) {
    footprint.add({.locator = part.relation->locator,
                   .logged = part.logged(),
                   .size = part.fork == Fork::main ? part.end.value : 0,
                   .pages = part.fork == Fork::main ? pages_of(part) : 0,
                   .map_pages = map_pages});
    footprint.stop_pages = std::max(footprint.stop_pages, map_pages);
  };
  const std::vector<const Table*> tables = damaged_tables(plan);
  for (const Table* table : tables) {
    add(table->heap,
        std::max(table->visibility.end.value, visibility_map::page_count(table->heap.end)));
    for (const Part& part : table->others)
      add(part, part.fork == Fork::free_space_map ? part.end.value : 0);
  }
  catalog_writer::add_to_footprint(footprint, cluster.source(), cluster.databases, tables.size());
  return footprint;
}

}  // namespace

// In the plan, a TOAST table directly follows its owner.
std::vector<const Table*> damaged_tables(const check::Plan& plan) {
  const auto is_damaged = [&](const Part& part) { return plan.tally(part).mendable.load(); };
  std::vector<const Table*> tables;
  for (std::size_t i = plan.tables.size(); i-- > 0;) {
    const Table& table = plan.tables[i];
    const bool owns_last = !tables.empty() && tables.back()->heap.relation == table.toast();
    if (owns_last || is_damaged(table.heap) || std::ranges::any_of(table.others, is_damaged))
      tables.push_back(&table);
  }
  return tables;
}

commit::Footprint most_footprint(const cluster::Cluster& cluster, const check::Plan& plan) {
  return footprint_of(cluster, plan,
                      [](const Part& part) { return std::uint64_t{part.end.value}; });
}

commit::Footprint counted_footprint(const cluster::Cluster& cluster, const check::Plan& plan,
                                    const Result& dry_run) {
  return footprint_of(cluster, plan, [&](const Part& part) {
    const auto found = dry_run.pages_written.find(part.number);
    return found != dry_run.pages_written.end() ? found->second : 0;
  });
}

}  // namespace pgpvac::repair
