// One table's dead rows, written to its two files.
#pragma once

#include <map>
#include <optional>

#include "catalog/toast.hpp"
#include "pgpvac/report.hpp"
#include "salvage/destination.hpp"
#include "salvage/row.hpp"

namespace pgpvac::salvage {

inline constexpr const char* kRowsSuffix = ".copy";
inline constexpr const char* kSideSuffix = ".meta";

// Keeps one problem of each kind, and counts the rest.
class ProblemTally {
 public:
  ProblemTally(const catalog::Database& database, const catalog::Relation& table)
      : database_(database.name), relation_(table.qualified_name()) {}

  void add(const Damage& damage, std::string_view column = {});
  void append_to(std::vector<Problem>& problems) const;

 private:
  std::string database_;
  std::string relation_;
  std::map<std::pair<ProblemCode, std::string>, Problem> by_kind_;
};

class TableExport {
 public:
  // Creates the files.
  TableExport(const catalog::Source& source, const catalog::Database& database,
              const catalog::Relation& table, std::vector<RowDecoder::Field> fields,
              Destination& destination, ProblemTally& problems);
  TableExport(const TableExport&) = delete;
  TableExport& operator=(const TableExport&) = delete;
  ~TableExport() = default;

  void add(Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict);
  // Makes the files durable, and returns the number of rows.
  std::uint64_t finish();

 private:
  std::vector<std::byte> fetch(const ToastPointer& pointer);

  const catalog::Source& source_;
  const catalog::Relation* toast_table_;
  ProblemTally& problems_;
  RowDecoder decoder_;
  OutputFile rows_file_;
  OutputFile side_file_;
  std::optional<catalog::ToastIndex> toast_;  // built for the first value that needs it
  std::uint64_t rows_ = 0;
};

}  // namespace pgpvac::salvage
