// The pages that a run writes: at most, or as a dry run has counted them. Each mode that writes
// gives its own. The needs for disk space and the checks of limits and permissions follow from it.
#pragma once

#include <optional>
#include <vector>

#include "format/page.hpp"

namespace pgpvac::commit {

// All figures are in pages.
struct RelationWrites {
  RelFileLocator locator;
  bool logged = true;
  std::uint64_t size = 0;             // of its main fork
  std::uint64_t pages = 0;            // written in its main fork
  std::uint64_t truncated_pages = 0;  // cut off its end
  std::uint64_t map_pages = 0;        // written in its maps
  std::uint64_t new_map_pages = 0;    // of those, the ones that lie past the end of their file
  unsigned new_files = 0;
};

// A relation that gets new files.
struct Replacement {
  RelFileLocator locator;
  std::uint64_t new_pages = 0;
  std::uint64_t old_pages = 0;
  bool logged = true;  // its new pages go into the WAL
  // The most by which the space of its old and new files together grows on the way. That is all of
  // the new pages, unless old blocks are given back.
  std::uint64_t peak_pages = 0;
  std::int64_t kept_pages = 0;  // how much it has grown when it waits for the swap
  bool ends_step = false;       // the old files up to here are dropped before the next is begun
};

struct Footprint {
  std::vector<RelationWrites> relations;
  std::vector<Replacement> replacements;  // in the order of the run
  std::uint64_t scratch_bytes = 0;        // the most that lies in files of the run's own
  // What a run still writes after a request to stop, beside the batches that are under way: the
  // maps of the table at hand, and rows of pg_class and pg_database.
  std::uint64_t stop_pages = 0;
  // Known only after a dry run.
  std::optional<std::uint64_t> wal_bytes;

  // Leaves out a relation that stays as it is.
  void add(const RelationWrites& writes) {
    if (writes.pages + writes.truncated_pages + writes.map_pages > 0) relations.push_back(writes);
  }

  // Of the pages that are written to logged relations, or to unlogged ones.
  std::uint64_t bytes_written(bool logged) const {
    std::uint64_t pages = 0;
    for (const RelationWrites& writes : relations)
      pages += writes.logged == logged ? writes.pages + writes.map_pages : 0;
    return pages * kPageSize;
  }

  // Of the pages of new files: all, or those that go into the WAL.
  std::uint64_t new_bytes(bool only_logged) const {
    std::uint64_t pages = 0;
    for (const Replacement& replaced : replacements)
      pages += replaced.logged || !only_logged ? replaced.new_pages : 0;
    return pages * kPageSize;
  }
};

// A rough bound costs no reading. A close one reads the visibility maps, and asks the filesystem
// about each file.
enum class Bound { rough, close };

}  // namespace pgpvac::commit
