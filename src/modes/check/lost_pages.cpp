#include "modes/check/lost_pages.hpp"

#include "storage/table_maps.hpp"

namespace pgpvac::check {
namespace {

using block_note::kLost;
using block_note::kZero;

// The most that any index has, among those that have one entry for each row.
std::uint64_t rows_by(const Plan& plan, const Table& table,
                      std::atomic<std::uint64_t> PartTally::*entries) {
  std::uint64_t rows = 0;
  for (const Part& part : table.others) {
    if (part.method != nullptr && part.method->traits.counts_rows)
      rows = std::max(rows, (plan.tally(part).*entries).load());
  }
  return rows;
}

std::optional<heap::LostPages> find_zeroed(const cluster::Cluster& cluster, const Plan& plan,
                                           const Table& table, const HeapNotes& heap) {
  if (!heap.any(kZero)) return std::nullopt;
  storage::TableMaps maps(table.heap.path, cluster.checksums());
  heap::LostPages lost;
  for (BlockNumber block; block < table.heap.end; ++block) {
    if (!heap.has(block, kZero)) continue;
    // Before recovery, a map may be ahead of its table.
    if (!cluster.unreplayed_from && maps.is_marked(block)) heap.notes[block.value] |= kLost;
    if (heap.has(block, kLost)) {
      if (lost.zeroed++ == 0) lost.first = block;
    } else if (!cluster.unreplayed_from && table.heap.relation->indexes.empty() &&
               maps.seems_used(block)) {
      plan.tally(table.heap).doubtful_zeros = true;
    }
  }
  return lost.zeroed > 0 ? std::optional(lost) : std::nullopt;
}

// A map or an index that has missed a vacuum also knows of pages past the end, which that vacuum
// cut off. Then pg_class has the new length, and such an index has dangling entries elsewhere too.
bool is_cut_off(const cluster::Cluster& cluster, const Plan& plan, const Table& table) {
  const BlockNumber end = table.heap.end;
  const bool length_on_record = end.value > 0 && table.heap.relation->statistics.pages == end.value;
  const auto is_witness = [&](const Part& part) {
    const PartTally& tally = plan.tally(part);
    return tally.entries_past_end > 0 && !(length_on_record && tally.mendable);
  };
  return std::ranges::any_of(table.others, is_witness) ||
         (!length_on_record && table.visibility.exists &&
          storage::TableMaps(table.heap.path, cluster.checksums()).end_of_marked_blocks() > end);
}

}  // namespace

Losses find_lost_pages(const cluster::Cluster& cluster, const Plan& plan, const Table& table,
                       const HeapNotes& heap) {
  Losses losses{find_zeroed(cluster, plan, table, heap)};
  if (losses.zeroed) losses.zeroed->rows = rows_by(plan, table, &PartTally::entries_into_zeros);
  if (heap.end_is_certain && is_cut_off(cluster, plan, table))
    losses.cut_off = {table.heap.end, 0, rows_by(plan, table, &PartTally::entries_past_end)};
  return losses;
}

}  // namespace pgpvac::check
