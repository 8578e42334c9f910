// Names a row that has lost out-of-line values as SQL does: by its columns and its key.
#pragma once

#include <set>

#include "catalog/encoding.hpp"
#include "catalog/toast.hpp"
#include "modes/check/plan.hpp"

namespace pgpvac::check {

class LostValues {
 public:
  // Reads the table's columns and keys from the catalogs.
  LostValues(const cluster::Cluster& cluster, const Table& table, const catalog::ToastIndex& toast);

  // Both are empty if the catalogs do not tell.
  struct Row {
    std::string place;   // 'column "body" of the row with "id" = 5: '
    std::string update;  // the SQL that replaces all of the row's lost values
  };
  Row describe(Tid tid, const HeapTuple& tuple) const;

 private:
  using Key = std::vector<std::size_t>;  // of columns, counted from zero
  using Values = std::vector<std::optional<Bytes>>;

  void read_keys(const cluster::Cluster& cluster);
  bool is_lost(Bytes value) const;
  std::string condition(Tid tid, const Values& values) const;
  std::optional<std::string> literal(const catalog::Column& column, Bytes value) const;
  std::string name_of(const catalog::Column& column) const;

  const Part& heap_;
  const catalog::ToastIndex& toast_;
  catalog::Encoding encoding_;
  std::vector<catalog::Column> columns_;
  std::set<std::size_t> not_null_;
  std::vector<Key> keys_;  // the primary key comes first
};

}  // namespace pgpvac::check
