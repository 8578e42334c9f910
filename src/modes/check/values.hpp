// A visible tuple's values, held against its table's columns and its TOAST table.
#pragma once

#include "catalog/toast.hpp"
#include "heap/table_columns.hpp"
#include "modes/check/plan.hpp"

namespace pgpvac::check {

class ValueCheck {
 public:
  // The table has its columns. Without `toast`, values that are out of line are not followed.
  ValueCheck(const Table& table, const catalog::ToastIndex* toast);

  // Returns whether any value is out of line. Throws Damage, without a place.
  bool check(const HeapTuple& tuple) const;

 private:
  heap::TableColumns columns_;
  bool has_toast_table_;
  const catalog::ToastIndex* toast_;
};

// Nothing where a missing chunk would prove nothing: the TOAST table lacks files, or is recent.
std::optional<catalog::ToastIndex> index_toast(const cluster::Cluster& cluster, const Table& table);

}  // namespace pgpvac::check
