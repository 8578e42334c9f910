// What a run is asked to do. Each field is one flag of the command line; see docs/usage.md.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pgpvac {

enum class Mode {
  vacuum,
  check,        // search for damage and write nothing
  repair,       // mend what a check finds; needs an undo file
  undo,         // put back what the undo file holds
  export_rows,  // write the live rows to files outside the cluster, and change nothing
  recover,      // have the server finish recovery, and vacuum nothing
};

enum class IndexCleanup { automatic, on, off };

// How page images are compressed in the WAL. `automatic` follows the cluster's wal_compression.
// Where that is off, it uses pglz for as long as the storage is slower than the workers.
enum class WalCompression { automatic, off, pglz, lz4, zstd };

// Which tables a run takes first. `benefit` takes those near wraparound, and then those with the
// most dead space.
enum class Order { age, benefit };

// With nothing selected, a run covers every table of every database.
struct Selection {
  std::vector<std::uint32_t> relations;  // OIDs, or else file numbers
  std::vector<std::string> tables;       // [SCHEMA.]NAME under SQL's quoting rules
  std::vector<std::string> databases;
  std::vector<std::string> schemas;
  std::vector<std::string> excluded_schemas;
  std::uint32_t min_xid_age = 0;
  std::uint32_t min_mxid_age = 0;
  std::vector<std::string> excluded_tables;
  std::vector<std::string> excluded_databases;
};

struct Options {
  std::string data_directory;
  Mode mode = Mode::vacuum;
  Selection selection;

  // An unset value comes from the table's options, then from the cluster's configuration.
  std::optional<unsigned> jobs;
  bool freeze = false;
  bool disable_page_skipping = false;
  std::optional<IndexCleanup> index_cleanup;
  bool truncate = true;
  bool process_main = true;
  bool process_toast = true;
  std::uint64_t memory_bytes = std::uint64_t{1} << 30;
  std::uint32_t chunk_blocks = 32768;
  std::optional<double> eager_freeze_failure_rate;
  double cost_delay_ms = 0;
  std::optional<unsigned> cost_limit;
  std::optional<std::chrono::milliseconds> time_limit;
  bool dry_run = false;

  bool wal = true;
  bool sync = true;
  bool force = false;
  bool recover = false;
  bool promote = false;
  bool follow_links = false;
  std::string pg_bindir;
  std::string config_file;

  bool discard_damaged = false;
  std::string undo_file;  // written by a vacuum or a repair, read by an undo
  std::string salvage_directory;

  // For Mode::vacuum: rewrite tables into new, packed files. It implies `freeze`.
  bool full = false;
  bool only_indexes = false;
  bool low_space = false;
  double min_bloat_percent = 10;  // for tables that the selection does not name

  WalCompression wal_compression = WalCompression::automatic;

  std::string export_directory;  // for Mode::export_rows
  // For an export or a salvage.
  std::string columns;     // "id int, name text", in place of what the catalogs say
  std::string heap_file;   // a lone file to read; `data_directory` is then empty
  std::string toast_file;  // and its TOAST table's
  bool deep = false;       // a salvage also searches for rows that were already pruned

  bool remove_orphans = false;  // for Mode::repair

  // For Mode::vacuum: a dry run's plan from a sample, without any lock. It implies `dry_run`.
  bool estimate = false;
  Order order = Order::age;
  bool heap_all_indexed = false;  // for Mode::check: also find rows that a btree has no entry for
};

inline constexpr unsigned kMaxJobs = 256;
inline constexpr std::uint64_t kMinMemoryBytes = std::uint64_t{64} << 10;
inline constexpr std::uint64_t kMaxMemoryBytes = std::uint64_t{32} << 30;
inline constexpr int kOldestMajor = 9;  // which stands for 9.6
inline constexpr int kNewestMajor = 18;

}  // namespace pgpvac
