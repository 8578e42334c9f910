// A stopped cluster's cumulative statistics, across the files that hold them: the counters behind
// pg_stat_all_tables, by which autovacuum chooses its tables. docs/statistics.md has the rules.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "format/cumulative_file.hpp"

namespace pgpvac::cumulative {

// What a vacuum reports, as in pgstat_report_vacuum().
struct Vacuum {
  std::optional<std::int64_t> live_rows;  // nothing if it is not known
  std::int64_t dead_rows = 0;
  std::int64_t milliseconds = 0;
};

// As pg_stat_all_tables has them.
struct TableCounters {
  std::int64_t live_rows = 0;      // n_live_tup
  std::int64_t dead_rows = 0;      // n_dead_tup
  std::int64_t modified_rows = 0;  // n_mod_since_analyze
  bool was_analyzed = false;
};

// Paths are relative to the data directory.
struct ChangedFile {
  std::string path;
  std::string draft_path;  // under which the server writes it first, and overwrites any leftover
  Bytes bytes;
};
struct UnknownFile {
  std::string path;
  std::string reason;
};

// It reads each file when that is first needed. What would go into a file that it does not
// understand is dropped.
class Statistics {
 public:
  // Gives nothing for a file that does not exist.
  using ReadFile = std::function<std::optional<std::vector<std::byte>>(const std::string& path)>;

  Statistics(const Layout& layout, ReadFile read_file, Time now);

  bool has_database(Oid database);
  // All are zero for a table without an entry. Nothing if its file is not understood.
  std::optional<TableCounters> counters_of(Key table);

  // These two create what is missing: the table's entry, its database's, and their files.
  void report_vacuum(Key table, const Vacuum& vacuum);
  void add_dead_rows(Key table, std::int64_t rows);
  // The count does not go below zero.
  void remove_dead_rows(Key table, std::int64_t rows);

  // A database's file comes before the main file, whose entry makes the server read it.
  std::vector<ChangedFile> changed_files() const;
  const std::vector<UnknownFile>& unknown_files() const { return unknown_; }

 private:
  struct Slot {
    std::string stem;                    // the path without its ending
    std::optional<StatisticsFile> file;  // nothing if it is not understood
    bool changed = false;
  };

  Slot load_slot(std::string stem, std::span<const Record> records, Oid database, bool is_in_use);
  Slot& slot_of(Oid database);
  MutableBytes entry_to_change(Key table);

  const Layout& layout_;
  ReadFile read_file_;
  Time now_;
  std::vector<UnknownFile> unknown_;
  Slot main_;
  std::map<Oid, Slot> by_database_;
};

}  // namespace pgpvac::cumulative
