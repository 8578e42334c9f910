// A visible tuple's values, held against its table's columns and its TOAST table.
#pragma once

#include "catalog/toast.hpp"
#include "modes/check/plan.hpp"

namespace pgpvac::check {

class ValueCheck {
 public:
  // The table has its columns. Without `toast`, values that are out of line are not followed.
  ValueCheck(const Table& table, const catalog::ToastIndex* toast);

  // Returns whether any value is out of line. Throws Damage, without a place.
  bool check(const HeapTuple& tuple) const;

 private:
  void check_external(const HeapTuple& tuple, const ToastPointer& pointer) const;

  const std::vector<Column>& columns_;
  bool has_toast_table_;
  const catalog::ToastIndex* toast_;
  // The leading columns of a fixed length.
  std::size_t fixed_columns_ = 0;
  std::size_t fixed_bytes_ = 0;
};

// Nothing where a missing chunk would prove nothing: the TOAST table lacks files, or is recent.
std::optional<catalog::ToastIndex> index_toast(const cluster::Cluster& cluster, const Table& table);

}  // namespace pgpvac::check
