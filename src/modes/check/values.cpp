#include "modes/check/values.hpp"

#include <fmt/core.h>
#include "storage/fork_size.hpp"

namespace pgpvac::check {
namespace {

// It lies inside the tuple, so the fault is the tuple's and not its TOAST table's.
void require_expands(const Varlena& compressed, std::size_t column) {
  try {
    compressed.inline_value();
  } catch (const Damage& damage) {
    throw Damage(ProblemCode::tuple_data, fmt::format("column {}: {}", column, damage.what()));
  }
}

}  // namespace

ValueCheck::ValueCheck(const Table& table, const catalog::ToastIndex* toast)
    : columns_(table.columns.value()),
      has_toast_table_(table.heap.relation->toast.valid()),
      toast_(toast) {
  for (const Column& column : columns_) {
    if (column.layout.length < 0) break;
    fixed_bytes_ = align_up(fixed_bytes_, column.layout.alignment) + column.layout.length;
    ++fixed_columns_;
  }
}

bool ValueCheck::check(const HeapTuple& tuple) const {
  const std::size_t count = tuple.column_count();
  if (count > columns_.size()) {
    throw Damage(ProblemCode::tuple_header,
                 fmt::format("the tuple has {} columns, but the table {}", count, columns_.size()));
  }
  const bool skips = !tuple.header().has(infomask::kHasNulls) && count >= fixed_columns_ &&
                     tuple.values().size() >= fixed_bytes_;
  if (skips && count == fixed_columns_) return false;
  ValueCursor cursor(tuple);
  if (skips) cursor.skip_fixed(fixed_columns_, fixed_bytes_);
  bool has_external = false;
  for (std::size_t i = skips ? fixed_columns_ : 0; i < count; ++i) {
    const Column& column = columns_[i];
    const std::optional<Bytes> value = cursor.next(column.layout);
    if (!value || column.layout.length != ColumnLayout::kVarlena || column.dropped) continue;
    const Varlena varlena(*value);
    if (varlena.form() == Varlena::Form::compressed) require_expands(varlena, i + 1);
    if (varlena.form() != Varlena::Form::external) continue;
    has_external = true;
    check_external(tuple, varlena.toast_pointer());
  }
  return has_external;
}

void ValueCheck::check_external(const HeapTuple& tuple, const ToastPointer& pointer) const {
  if (!tuple.header().has(infomask::kHasExternal) || !has_toast_table_) {
    throw Damage(ProblemCode::tuple_data,
                 "a value is out of line, which its tuple or its table does not allow");
  }
  if (!pointer.is_possible())
    throw Damage(ProblemCode::tuple_data, "a TOAST pointer has an impossible size or method");
  if (toast_ != nullptr) toast_->require_complete(pointer);
}

std::optional<catalog::ToastIndex> index_toast(const cluster::Cluster& cluster,
                                               const Table& table) {
  const catalog::Relation* toast = table.toast();
  if (toast == nullptr || cluster.has_recent_pages(*toast)) return std::nullopt;
  const storage::ForkSize size =
      storage::measure_fork(cluster.directory.fork_path(toast->locator, Fork::main));
  if (!size.exists || size.damage) return std::nullopt;
  return catalog::ToastIndex(cluster.lenient_source(), *toast, catalog::Chunks::live);
}

}  // namespace pgpvac::check
