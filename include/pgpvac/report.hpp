// What a run did, or in a dry run what it would do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pgpvac/options.hpp"

namespace pgpvac {

enum class Outcome {
  done,
  partial,  // finished, but something was skipped or damage remains
  stopped,  // ended early on request or by the time limit, at a clean shutdown
  refused,  // did not start; no byte changed
  failed,
};

struct Failure {
  std::string cause;
  std::string place;  // a path or a name; may be empty
  std::string next_step;
};

// Wall-clock seconds.
struct PhaseTimes {
  double scan = 0;
  double indexes = 0;
  double heap = 0;
  double maps = 0;
};

struct IndexReport {
  std::string name;
  std::uint32_t oid = 0;
  std::string method;
  bool cleaned = false;  // false: it was not read, and the counts below `pages` are zero
  std::uint64_t pages = 0;
  std::uint64_t pages_written = 0;
  std::uint64_t pages_deleted = 0;
  std::uint64_t entries_removed = 0;
  std::uint64_t entries_remaining = 0;
  bool rewritten = false;  // `pages_written` is then its new size
};

// One equal slice of a table's pages.
struct Slice {
  std::uint32_t pages = 0;
  std::uint32_t pages_with_dead = 0;
  std::uint32_t pages_unfrozen = 0;  // not all-frozen before the run
};

struct TableReport {
  std::string database;
  std::string schema;
  std::string name;
  std::uint32_t oid = 0;
  bool finished = false;  // false: skipped, or not completed before a stop
  bool aggressive = false;
  bool failsafe = false;
  std::uint64_t pages = 0;
  std::uint64_t pages_scanned = 0;
  std::uint64_t pages_eager_scanned = 0;
  std::uint64_t pages_written = 0;
  std::uint64_t map_pages_written = 0;  // of its maps, and its indexes'
  std::uint64_t pages_truncated = 0;
  std::uint64_t pages_all_visible = 0;
  std::uint64_t pages_all_frozen = 0;
  std::uint64_t tuples_removed = 0;
  std::uint64_t tuples_frozen = 0;
  std::uint64_t tuples_live = 0;           // on the scanned pages
  std::uint64_t tuples_not_removable = 0;  // dead, but newer than the horizon
  std::uint64_t tuples_salvaged = 0;
  std::uint64_t dead_pointers_kept = 0;
  std::uint64_t bytes_freed = 0;  // inside pages
  std::uint64_t index_passes = 0;
  std::uint64_t tree_bytes = 0;  // the dead-TID tree at its largest
  std::uint32_t xid_age_before = 0;
  std::uint32_t xid_age_after = 0;
  std::uint32_t mxid_age_before = 0;
  std::uint32_t mxid_age_after = 0;
  PhaseTimes seconds;
  std::vector<Slice> slices;  // in a dry run only; none is empty
  std::vector<IndexReport> indexes;

  bool rewritten = false;  // `pages_written` is then its new size
  // Both count the table's indexes too, and are zero if the files grow.
  std::uint64_t bytes_reclaimable = 0;  // in a dry run: what the same run with `full` gives back
  std::uint64_t bytes_returned = 0;     // to the filesystem, by this run

  // Of an export or a salvage.
  std::uint64_t tuples_exported = 0;   // live rows that were written
  std::uint64_t tuples_guessed = 0;    // written, although nothing settles whether they belong
  std::uint64_t tuples_lost = 0;       // seen, but not readable
  std::uint64_t pages_lost = 0;        // not readable at all
  std::uint64_t tuples_pruned = 0;     // dead rows that were gone already, as far as pages tell
  std::uint64_t tuples_recovered = 0;  // the part of tuples_salvaged that only `deep` found
  std::uint64_t bytes_exported = 0;

  std::uint64_t pages_sampled = 0;  // in an estimate: the pages that its counts are scaled from
};

// Something that holds a horizon back. The tool never removes one.
struct Blocker {
  // prepared_transaction, replication_slot, orphaned_temporary_table or other_access_method
  std::string kind;
  std::string name;
  std::string database;  // where the hint must run; empty for anywhere
  std::uint32_t xid_age = 0;
  std::string hint;  // the SQL that removes it
};

struct Problem {
  std::string code;  // stable; listed in docs/problems.md
  std::string database;
  std::string relation;  // schema.name; empty for the cluster as a whole
  std::optional<std::uint32_t> block;
  std::optional<std::uint16_t> offset;
  std::string message;
  std::string advice;
  std::uint64_t count = 1;  // above 1, this entry stands for a flood of its kind
  bool repaired = false;
  bool discarded = false;  // repaired by giving the rows up
};

// Ages of the cluster's oldest XID and multixact.
struct ClusterAges {
  std::uint32_t xid_before = 0;
  std::uint32_t xid_after = 0;
  std::uint32_t mxid_before = 0;
  std::uint32_t mxid_after = 0;
};

// A filesystem that the run writes to.
struct DiskSpace {
  std::string path;  // of a folder on it
  std::uint64_t needed_bytes = 0;
  std::uint64_t free_bytes = 0;
};

// The files of one relation that no catalog knows.
struct Orphan {
  std::string database;  // empty if no database owns the folder
  std::string path;      // within the data directory, of the first file or of a whole folder
  std::uint64_t bytes = 0;
  bool removed = false;
};

// Work that only the server can do, once it runs again.
struct FollowUp {
  std::string kind;  // listed in docs/json-report.md
  std::string database;
  std::string sql;
};

struct Report {
  Outcome outcome = Outcome::done;
  Mode mode = Mode::vacuum;
  bool dry_run = false;
  std::optional<Failure> failure;  // set when refused or failed
  std::string data_directory;
  int major = 0;  // 9 for 9.6
  unsigned jobs = 0;
  std::vector<TableReport> tables;  // a TOAST table follows its owner
  std::vector<Blocker> blockers;
  std::vector<Problem> problems;
  std::vector<std::string> notes;  // worth knowing; they do not change the outcome
  ClusterAges ages;
  std::uint64_t wal_bytes = 0;
  std::uint64_t space_needed_bytes = 0;  // new disk space, in a dry run
  double estimated_seconds = 0;          // of the real run, in a dry run
  double seconds = 0;
  double seconds_opening = 0;
  double seconds_finishing = 0;
  double seconds_delayed = 0;    // by --cost-delay
  std::vector<DiskSpace> disks;  // in a dry run; their needs add up to space_needed_bytes
  bool full = false;
  std::vector<Orphan> orphans;   // from a check or a repair
  std::string export_directory;  // absolute, once an export or a salvage has written its files
  std::vector<std::string> export_scripts;  // the names of the SQL scripts in it
  bool estimate = false;                    // `dry_run` is then set too
  std::vector<FollowUp> follow_ups;
  // Set if the time limit was too short for a step that cannot be split: a limit that should do.
  double time_limit_needed_seconds = 0;
  std::string major_name;        // as in PG_VERSION: "9.6" or "18"
  bool full_is_possible = true;  // false for a major on which --full is refused
};

}  // namespace pgpvac
