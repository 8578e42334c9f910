#include "run/footprint.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "format/maps.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac {
namespace {

using vacuum::IndexJob;
using vacuum::TableJob;

// `rows` is the number of tables and indexes, each of which has a row in pg_class. Every row that
// changes may lie on a page of its own.
void add_catalogs(Footprint& footprint, const catalog::Source& source,
                  std::span<const catalog::Database> databases, std::uint64_t rows) {
  for (const RelFileLocator locator : updated_catalogs(source, databases)) {
    const std::uint64_t size =
        storage::measure_fork(source.directory.fork_path(locator, Fork::main)).end.value;
    const std::uint64_t pages = std::min(size, rows + databases.size());
    footprint.relations.push_back({.locator = locator, .size = size, .pages = pages});
    footprint.stop_pages += pages;
  }
}

// The pages that the visibility map does not rule out. It is only an estimate, so it is not
// verified.
std::uint64_t unfrozen_pages(const TableJob& job) {
  storage::ForkReader map(datadir::fork_path(job.path, Fork::visibility_map),
                          job.visibility_map_end.value_or(BlockNumber{}));
  std::vector<std::uint8_t> bits(visibility_map::kBlocksPerPage);
  std::uint64_t frozen = 0;
  Page page;
  for (BlockNumber block; job.settings.skip_pages && block < map.end(); ++block) {
    map.read(block, page);
    visibility_map::decode(page.view(), bits);
    frozen += std::count(bits.begin(), bits.end(), visibility_map::kBothBits);
  }
  return job.end.value - std::min<std::uint64_t>(frozen, job.end.value);
}

// With up to `map_pages` of its maps.
RelationWrites writes_of(const vacuum::RelationFiles& files, bool logged, std::uint64_t pages,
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
  return index.method != nullptr && index.method->uses_free_space_map() && index.end.value > 2;
}

void add(Footprint& footprint, const RelationWrites& writes) {
  if (writes.pages + writes.cut_pages + writes.map_pages > 0) footprint.relations.push_back(writes);
}

bool is_mendable(const check::Plan& plan, const check::Table& table) {
  const auto mendable = [&](const check::Part& part) { return plan.tally(part).mendable.load(); };
  return mendable(table.heap) || std::ranges::any_of(table.others, mendable);
}

// `pages_of` says how many pages of a heap or an index are written.
template <typename PagesOf>
Footprint repair_footprint(const check::Subject& subject, const check::Plan& plan,
                           PagesOf pages_of) {
  Footprint footprint;
  std::set<const catalog::Relation*> damaged;
  for (const check::Table& table : plan.tables) {
    if (is_mendable(plan, table)) damaged.insert(table.heap.relation);
  }
  for (const check::Table& table : plan.tables) {
    // Rows may go with the chunks of their TOAST table.
    if (!damaged.contains(table.heap.relation) &&
        !damaged.contains(table.heap.database->find(table.heap.relation->toast)))
      continue;
    const auto add_part = [&](const check::Part& part, std::uint64_t map_pages) {
      add(footprint, {.locator = part.relation->locator,
                      .logged = part.relation->persistence != catalog::Persistence::unlogged,
                      .size = part.fork == Fork::main ? part.end.value : 0,
                      .pages = part.fork == Fork::main ? pages_of(part) : 0,
                      .map_pages = map_pages});
      footprint.stop_pages = std::max(footprint.stop_pages, map_pages);
    };
    add_part(table.heap, table.visibility.end.value);
    for (const check::Part& part : table.others)
      add_part(part, part.fork == Fork::free_space_map ? part.end.value : 0);
  }
  add_catalogs(footprint, {subject.directory, subject.transactions}, subject.databases,
               damaged.size());
  return footprint;
}

}  // namespace

std::uint64_t Footprint::bytes_written(bool logged) const {
  std::uint64_t pages = 0;
  for (const RelationWrites& writes : relations)
    pages += writes.logged == logged ? writes.pages + writes.map_pages : 0;
  return pages * kPageSize;
}

std::vector<RelFileLocator> updated_catalogs(const catalog::Source& source,
                                             std::span<const catalog::Database> databases) {
  std::vector<RelFileLocator> catalogs;
  for (const catalog::Database& database : databases) {
    if (const catalog::Relation* classes = database.find(catalog::kPgClass))
      catalogs.push_back(classes->locator);
  }
  if (!databases.empty()) catalogs.push_back(catalog::locate_pg_database(source));
  return catalogs;
}

Footprint most_footprint(const vacuum::Subject& subject, const vacuum::Plan& plan, Bound bound) {
  Footprint footprint;
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    const std::uint64_t pages = bound == Bound::close ? unfrozen_pages(job) : job.end.value;
    RelationWrites heap = writes_of(job, job.logged(), pages, job.map_pages());
    // Where every page is frozen, the maps change only if a part of them is missing.
    if (pages == 0) heap.map_pages = heap.new_map_pages;
    heap.cut_pages = job.settings.truncate ? pages : 0;
    add(footprint, heap);
    if (pages == 0) continue;
    std::uint64_t map_pages = heap.map_pages;
    for (const IndexJob& index : job.indexes) {
      if (job.keeps_dead) break;
      const std::uint64_t own_map_pages = may_get_map(index) ? index.map_pages() : 0;
      add(footprint, writes_of(index, job.logged(), index.blocks_to_sweep(), own_map_pages));
      map_pages += own_map_pages;
    }
    footprint.stop_pages = std::max(footprint.stop_pages, map_pages);
  }
  add_catalogs(footprint, {subject.directory, subject.transactions}, subject.databases,
               plan.tables.size() + plan.index_count);
  return footprint;
}

Footprint counted_footprint(const vacuum::Subject& subject, const vacuum::Plan& plan,
                            const Report& dry_run) {
  Footprint footprint{.wal_bytes = dry_run.wal_bytes};
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    const TableReport& table = dry_run.tables.at(job.number);
    RelationWrites heap =
        writes_of(job, job.logged(), table.pages_written, table.map_pages_written);
    heap.cut_pages = table.pages_truncated;
    add(footprint, heap);
    // The report counts the pages of all these maps together.
    std::uint64_t map_pages = table.map_pages_written - heap.map_pages;
    for (std::size_t i = 0; i < job.indexes.size(); ++i) {
      const RelationWrites index =
          writes_of(job.indexes[i], job.logged(), table.indexes.at(i).pages_written, map_pages);
      add(footprint, index);
      map_pages -= index.map_pages;
    }
  }
  add_catalogs(footprint, {subject.directory, subject.transactions}, subject.databases,
               plan.tables.size() + plan.index_count);
  return footprint;
}

Footprint most_footprint(const check::Subject& subject, const check::Plan& plan) {
  return repair_footprint(subject, plan,
                          [](const check::Part& part) { return std::uint64_t{part.end.value}; });
}

Footprint counted_footprint(const check::Subject& subject, const check::Plan& plan,
                            const Report& dry_run) {
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint64_t> written;
  for (const TableReport& table : dry_run.tables) {
    written[{table.database, table.oid}] = table.pages_written;
    for (const IndexReport& index : table.indexes)
      written[{table.database, index.oid}] = index.pages_written;
  }
  Footprint footprint = repair_footprint(subject, plan, [&](const check::Part& part) {
    return written[{part.database->name, part.relation->oid.value}];
  });
  footprint.wal_bytes = dry_run.wal_bytes;
  return footprint;
}

}  // namespace pgpvac
