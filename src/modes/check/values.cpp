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
      toast_(toast) {}

bool ValueCheck::check(const HeapTuple& tuple) const {
  std::vector<heap::TableColumns::ToastedValue> toasted;
  columns_.walk(tuple, toasted);
  bool has_external = false;
  for (const auto& [column, dropped, varlena] : toasted) {
    if (dropped) continue;
    if (varlena.form() == Varlena::Form::compressed) {
      require_expands(varlena, column + 1);
      continue;
    }
    has_external = true;
    if (!has_toast_table_)
      throw Damage(ProblemCode::tuple_data,
                   "a value is out of line, which its table does not allow");
    if (toast_ != nullptr) toast_->require_complete(varlena.toast_pointer());
  }
  return has_external;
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
