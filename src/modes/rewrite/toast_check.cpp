#include "modes/rewrite/toast_check.hpp"

#include <algorithm>

namespace pgpvac::rewrite {
namespace {

std::uint64_t chunk_digest(Oid toast_table, Oid value, std::uint32_t number, std::size_t size) {
  const std::array fields{toast_table.value, value.value, number, static_cast<std::uint32_t>(size)};
  return std::hash<std::string_view>()(as_text(bytes_of(fields)));
}

}  // namespace

std::uint64_t digest_of(Oid toast_table, const catalog::Chunk& chunk) {
  return chunk_digest(toast_table, chunk.value, chunk.number, chunk.data.size());
}

std::uint64_t digest_of(const ToastPointer& pointer, std::uint32_t chunk_bytes) {
  std::uint64_t sum = 0;
  std::uint32_t number = 0;
  for (std::uint32_t rest = pointer.stored_size(); rest > 0 && chunk_bytes > 0;) {
    const std::uint32_t size = std::min(rest, chunk_bytes);
    sum += chunk_digest(pointer.toast_table, pointer.value, number++, size);
    rest -= size;
  }
  return sum;
}

void require_complete_values(const cluster::Cluster& cluster, const PartWork& table, OldFork& old) {
  const catalog::Relation* toast = table.job->database->find(table.part->relation->toast);
  std::optional<catalog::ToastIndex> chunks;
  if (toast != nullptr) chunks.emplace(cluster.source(), *toast, catalog::Chunks::live);
  RowFinder finder(cluster, table);
  old.scan(
      {{}, table.part->end}, [&](BlockNumber block) { return table.map.has_rows(block); },
      [&](BlockNumber, PageView page) {
        finder.rows_of(page).for_each_toast_pointer([&](const heap::ToastUse& use) {
          if (use.is_dropped || !use.is_visible) return;
          if (!chunks)
            throw Damage(ProblemCode::tuple_data, "a table without TOAST has a TOAST pointer");
          chunks->require_complete(use.pointer);
        });
      });
}

}  // namespace pgpvac::rewrite
