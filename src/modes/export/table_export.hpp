// One table's dead rows, written to its two files.
#pragma once

#include <map>
#include <optional>

#include "catalog/encoding.hpp"
#include "catalog/selection.hpp"
#include "catalog/toast.hpp"
#include "modes/export/destination.hpp"
#include "modes/export/row.hpp"

namespace pgpvac::row_export {

inline constexpr const char* kRowsSuffix = ".copy";
inline constexpr const char* kSideSuffix = ".meta";

class TableExport {
 public:
  // Creates the files. `source.on_damage` must be set: it is also told of raw values.
  TableExport(const catalog::Source& source, catalog::TableRef ref,
              std::vector<RowDecoder::Field> fields, Destination& destination);
  TableExport(const TableExport&) = delete;
  TableExport& operator=(const TableExport&) = delete;
  ~TableExport() = default;

  void add(Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict);
  // Makes the files durable, and returns the number of rows.
  std::uint64_t finish();

 private:
  // All raw values of one column are reported as one problem, so that a column with very many does
  // not push the others out of the report.
  struct RawColumn {
    Tid first;
    std::string first_reason;
    std::uint64_t count = 0;
  };

  std::vector<std::byte> fetch(const ToastPointer& pointer);

  const catalog::Source& source_;
  catalog::Encoding encoding_;  // of the files, and of the names of columns and types
  const catalog::Relation* toast_table_;
  RowDecoder decoder_;
  OutputFile rows_file_;
  OutputFile side_file_;
  std::optional<catalog::ToastIndex> toast_;  // built for the first value that needs it
  std::map<std::string, RawColumn> raw_columns_;
  std::uint64_t rows_ = 0;
};

}  // namespace pgpvac::row_export
