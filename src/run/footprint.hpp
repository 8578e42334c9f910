// The pages that a vacuum or a repair writes: at most, or as a dry run has counted them. The needs
// for disk space and the checks of limits and permissions follow from this.
#pragma once

#include "modes/check/plan.hpp"
#include "modes/vacuum/plan.hpp"

namespace pgpvac {

// All figures are in pages.
struct RelationWrites {
  RelFileLocator locator;
  bool logged = true;
  std::uint64_t size = 0;           // of its main fork
  std::uint64_t pages = 0;          // written in its main fork
  std::uint64_t cut_pages = 0;      // cut off its end
  std::uint64_t map_pages = 0;      // written in its maps
  std::uint64_t new_map_pages = 0;  // of those, the ones that lie past the end of their file
  unsigned new_files = 0;
};

struct Footprint {
  // Without those that stay as they are.
  std::vector<RelationWrites> relations;
  // What a stop still writes beside the writers' batches: the maps of the table at hand, and rows
  // of pg_class and pg_database.
  std::uint64_t stop_pages = 0;
  // Only in a dry run's count.
  std::optional<std::uint64_t> wal_bytes;

  // Of the pages that are written to logged relations, or to unlogged ones.
  std::uint64_t bytes_written(bool logged) const;
};

// A rough bound costs no reading. A close one reads the visibility maps, and asks the filesystem
// about each file.
enum class Bound { rough, close };

// pg_class of each selected database, and pg_database.
std::vector<RelFileLocator> updated_catalogs(const catalog::Source& source,
                                             std::span<const catalog::Database> databases);

Footprint most_footprint(const vacuum::Subject& subject, const vacuum::Plan& plan, Bound bound);
Footprint counted_footprint(const vacuum::Subject& subject, const vacuum::Plan& plan,
                            const Report& dry_run);

// A repair may write any page of a damaged table and its indexes, although it seldom writes many.
Footprint most_footprint(const check::Subject& subject, const check::Plan& plan);
Footprint counted_footprint(const check::Subject& subject, const check::Plan& plan,
                            const Report& dry_run);

}  // namespace pgpvac
