// The files that a check reads, measured before the workers start, and what they find in each.
#pragma once

#include <atomic>
#include <memory>

#include "catalog/selection.hpp"
#include "index/access_method.hpp"
#include "modes/check/description.hpp"
#include "storage/page_reader.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::check {

class Advisor;

// What a check looks for only on request.
struct Extent {
  bool unindexed_rows = false;
};

// One fork of a relation.
struct Part {
  const catalog::Database* database = nullptr;
  const catalog::Relation* relation = nullptr;
  Fork fork = Fork::main;
  std::string path;
  BlockNumber end;
  bool exists = false;
  bool complete = false;       // it exists, and no segment is missing or short
  bool ends_mid_page = false;  // of a map, whose own check reports that
  std::size_t number = 0;      // among all parts of the plan
  // Null unless this is the main fork of an index of a kind that this tool knows.
  const index::AccessMethod* method = nullptr;
  const Advisor* advisor = nullptr;  // the plan's

  bool is_index() const { return relation->kind == catalog::Kind::index && fork == Fork::main; }
  bool holds_tids() const { return method != nullptr && method->vacuumer != nullptr; }
  bool logged() const { return relation->persistence != catalog::Persistence::unlogged; }
  storage::PageReader open(bool checksums) const { return {path, end, checksums}; }
};

// A heap with all that belongs to it, or a sequence, which has only `others`.
struct Table {
  Part heap;
  Part visibility;
  std::vector<Part> others;  // indexes, free space maps and init forks
  mvcc::Cutoffs cutoffs;
  // Set if its row's horizons are impossible. The cutoffs are then the cluster's.
  std::optional<Damage> bad_horizon;
  std::optional<std::vector<Column>> columns;  // nothing if the catalogs do not tell
  // Set if a prepared transaction holds the table exclusively. It may have moved the table to a new
  // file, whose rows the indexes then serve too.
  const PreparedTransaction* held_by = nullptr;

  // Null if it has none.
  const catalog::Relation* toast() const { return heap.database->find(heap.relation->toast); }
};

struct PartTally {
  std::atomic<std::uint64_t> pages_read;
  std::atomic<bool> recent;          // see Cluster::is_recent()
  std::atomic<bool> broken;          // it has lasting damage
  std::atomic<bool> mendable;        // it has damage that a repair looks at
  std::atomic<bool> without_loss;    // and some of that can be mended with every row kept
  std::atomic<bool> log_gap;         // of a heap: the commit log has lost some of its transactions
  std::atomic<bool> finished;        // of a heap: its table was checked to the end
  std::atomic<bool> lacks_map;       // of a heap: it has all-visible pages, and no visibility map
  std::atomic<bool> doubtful_zeros;  // of a heap: only its free space map remembers some pages
  bool suspect;                      // of a heap: see suspect_descriptions()

  // Of a heap: its visible rows, and those that do not fit what the cluster says about them.
  std::atomic<std::uint64_t> sound_rows;
  std::atomic<std::uint64_t> misfit_rows;
  std::atomic<std::uint64_t> rows_without_chunks;
  // Of a heap's live roots, or of an index's entries for them; see unindexed_rows.hpp.
  std::atomic<std::uint64_t> hash_sum;
  // Of an index: its entries that lead to no page.
  std::atomic<std::uint64_t> entries_into_zeros;
  std::atomic<std::uint64_t> entries_past_end;
};

struct Plan {
  std::vector<Table> tables;
  workers::SharedArray<PartTally> tallies;
  std::shared_ptr<const Advisor> advisor;

  PartTally& tally(const Part& part) const { return tallies[part.number]; }
};

// Missing and short files, and columns that the catalogs do not tell, go to `problems`.
Plan make_plan(const cluster::Cluster& cluster, const catalog::Scope& scope,
               workers::ProblemLog& problems);

}  // namespace pgpvac::check
