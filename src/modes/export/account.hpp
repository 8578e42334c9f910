// What the user is told of each table: what was written, lost and guessed, and what to do about it.
#pragma once

#include "modes/export/catalog_remains.hpp"
#include "modes/export/table_scan.hpp"

namespace pgpvac::row_export {

class Account {
 public:
  // `reader` is null for a lone file.
  Account(const Means& means, ClusterReader* reader, Result& result)
      : means_(means), reader_(reader), result_(result) {}

  void add_table(const TableJob& job, const Tally& tally);
  // For a table that has `why_no_columns`.
  void add_skipped_table(const TableJob& job);
  void add_strays(std::span<const StrayFile> strays);
  // After the last table.
  void finish();

 private:
  // What several tables have in common is told in one note.
  struct Sum {
    std::uint64_t count = 0;
    std::uint64_t tables = 0;
    std::string first_table;

    void add(const TableJob& job, std::uint64_t amount);
    std::string where() const;
  };

  TableReport& add_entry(const TableJob& job);
  std::uint64_t report_missing_blocks(const TableJob& job);
  void report_outdated_pages(const TableJob& job);
  void report_outdated_catalogs(const catalog::Database& database);
  void report_unlogged_table(const TableJob& job);
  void report_pages_past_wal(const TableJob& job, const Tally& tally);
  void report_full_last_segment(const TableJob& job, const Tally& tally);
  void report_raw_values(const TableJob& job, const Tally& tally);
  bool is_named(const TableJob& job);
  void report_pruned_rows(const TableJob& job, const Tally& tally);
  std::string command_for(std::string_view source, std::string_view folder_suffix) const;

  const Means& means_;
  ClusterReader* reader_;
  Result& result_;
  std::optional<catalog::RelationSet> named_;
  Sum pruned_;
  Sum prepared_;
  Sum zero_pages_;
  Sum given_up_;
  Sum unlogged_;
};

}  // namespace pgpvac::row_export
