// A plain vacuum, from a sample. The figures go into the tallies that the workers would have
// filled.
#include <algorithm>
#include <cmath>

#include "format/maps.hpp"
#include "modes/vacuum/blockers.hpp"
#include "modes/vacuum/footprint.hpp"
#include "modes/vacuum/heap_pass.hpp"
#include "modes/vacuum/statistics.hpp"
#include "modes/vacuum/table_reports.hpp"
#include "run/estimate.hpp"

namespace pgpvac {
namespace {

using estimate::rounded;

estimate::Target target_of(const vacuum::TableJob& job) {
  using estimate::Skipping;
  const vacuum::TableSettings& settings = job.settings;
  const bool scans_eagerly = job.end.value >= 2 * vacuum::kEagerRegionBlocks;
  estimate::Target target{.ref = {job.database, job.relation},
                          .end = job.end,
                          .rules = settings.rules,
                          .skipping = !settings.skip_pages  ? Skipping::nothing
                                      : settings.aggressive ? Skipping::frozen_pages
                                                            : Skipping::visible_pages,
                          .eager_failure_rate = scans_eagerly ? settings.eager_failure_rate : 0,
                          .keeps_dead = job.keeps_dead,
                          .may_bypass_indexes = !job.indexes.empty() &&
                                                settings.index_cleanup == IndexCleanup::automatic,
                          .truncates = settings.truncate};
  for (const vacuum::IndexJob& index : job.indexes)
    target.indexes.push_back({index.relation, index.method, {index.blocks_to_sweep()}});
  return target;
}

// The maps change where the pages do. One that does not exist yet is written whole.
std::uint64_t map_pages_written(const vacuum::TableJob& job, const estimate::HeapCounts& counts) {
  if (counts.pages_written == 0) return 0;
  if (!job.free_space_map_end || !job.visibility_map_end) return job.map_pages();
  const double share = counts.pages_written / job.end.value;
  return std::max(rounded(share * static_cast<double>(job.map_pages())), kSmallestMaps);
}

void fill_heap_tally(const vacuum::TableJob& job, const estimate::HeapFigures& heap,
                     vacuum::TableTally& tally) {
  const estimate::HeapCounts& counts = heap.counts;
  tally.heap = {.pages_scanned = rounded(counts.pages),
                .pages_eager_scanned = rounded(heap.pages_eager_scanned),
                .pages_written = rounded(counts.pages_written),
                .removed = rounded(counts.removed),
                .frozen = rounded(counts.frozen),
                .live = rounded(counts.live),
                .not_removable = rounded(counts.not_removable),
                .dead_pointers_kept = heap.keeps_dead ? rounded(counts.dead_pointers) : 0,
                .bytes_freed = rounded(counts.bytes_freed),
                .unfrozen = heap.unfrozen};
  tally.finished = true;
  tally.covered = !heap.skips_unfrozen_pages;
  tally.failsafe = job.settings.failsafe;
  tally.new_end = heap.new_end;
  const auto that_stay = [&](double pages) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(
        rounded(std::max(0.0, pages - (job.end - heap.new_end))), heap.new_end.value));
  };
  tally.all_visible = that_stay(counts.all_visible + heap.pages_skipped - heap.pages_eager_scanned);
  tally.all_frozen = that_stay(counts.all_frozen + heap.frozen_pages_skipped);
  tally.map_pages_written = map_pages_written(job, counts);
}

void fill_index_tallies(const vacuum::TableJob& job, const estimate::Figures& figures,
                        std::uint64_t memory_bytes, const vacuum::Tallies& tallies) {
  constexpr double kTreeBytesPerPage = 24;  // docs/tid-tree.md: a slot, and a bitmap of usual size
  const estimate::HeapCounts& heap = figures.heap.counts;
  if (job.indexes.empty() || figures.heap.keeps_dead || heap.dead_pointers == 0) return;
  vacuum::TableTally& table = tallies.of(job);
  const std::uint64_t tree_bytes = rounded(heap.pages_with_dead_pointers * kTreeBytesPerPage);
  table.tree_bytes = std::min(tree_bytes, memory_bytes);
  table.index_passes = std::max<std::uint64_t>(divide_up(tree_bytes, memory_bytes), 1);
  for (std::size_t i = 0; i < job.indexes.size(); ++i) {
    const vacuum::IndexJob& index = job.indexes[i];
    if (!index.holds_tids()) continue;
    const estimate::IndexFigures& own = figures.indexes[i];
    vacuum::IndexTally& tally = tallies.of(index);
    tally.cleaned = true;
    tally.pages_written = rounded(own.pages_written);
    tally.removed = rounded(own.removed);
    tally.remaining = rounded(own.entries - own.removed);
    if (index.method->traits.uses_free_space_map)
      tally.pages_deleted = static_cast<std::uint32_t>(rounded(own.pages_emptied));
    if (tally.pages_deleted > 0) table.map_pages_written += index.map_pages();
  }
}

// As the run computes datfrozenxid and datminmxid, and from those the horizons in pg_control.
ClusterAges ages_with(const cluster::Cluster& cluster, const vacuum::NewStatistics& statistics) {
  const mvcc::Transactions& transactions = cluster.transactions;
  Checkpoint later = cluster.control().checkpoint();
  mvcc::Horizons oldest{transactions.next_xid().xid(), transactions.next_multi()};
  for (const catalog::Database& database : cluster.databases) {
    if (database.half_dropped) continue;
    heap::Unfrozen allowed{transactions.oldest_xmin({{}, true}), transactions.oldest_multi()};
    if (database.relations.empty()) allowed = {database.frozen_xid, database.min_multi};
    for (const auto& [oid, relation] : database.relations) {
      const auto found = statistics.find(vacuum::key_of(relation));
      const catalog::Statistics& old = relation.statistics;
      const catalog::Statistics& now = found != statistics.end() ? found->second : old;
      allowed.note(newer(old.frozen_xid, now.frozen_xid));
      allowed.note(newer(old.min_multi, now.min_multi));
    }
    oldest = {older(oldest.xid, newer(database.frozen_xid, allowed.xid)),
              older(oldest.multi, newer(database.min_multi, allowed.multi))};
  }
  later.oldest_xid = newer(later.oldest_xid, oldest.xid);
  later.oldest_multi = newer(later.oldest_multi, oldest.multi);
  return cluster.ages(later);
}

void add_horizons(const cluster::Cluster& cluster, std::span<const TableReport> rewritten,
                  vacuum::NewStatistics& statistics) {
  for (const TableReport& table : rewritten) {
    const auto database =
        std::ranges::find(cluster.databases, table.database, &catalog::Database::name);
    statistics[vacuum::key_of(database->at(Oid{table.oid}))] = {
        .frozen_xid = cluster.transactions.next_xid().xid().minus(table.xid_age_after),
        .min_multi = cluster.transactions.next_multi().minus(table.mxid_age_after)};
  }
}

}  // namespace

SampledVacuum sample_vacuum(const cluster::Cluster& cluster, const vacuum::Plan& plan,
                            std::span<const TableReport> rewritten, const estimate::Effort& effort,
                            const workers::Runtime& runtime, workers::ProblemLog& problems) {
  std::vector<const vacuum::TableJob*> jobs;
  std::vector<estimate::Target> targets;
  for (const vacuum::TableJob& job : plan.tables) {
    if (job.skipped) continue;
    jobs.push_back(&job);
    targets.push_back(target_of(job));
  }
  const std::vector<estimate::Figures> figures =
      estimate::sample(cluster, targets, effort, runtime.requests, problems);

  SampledVacuum sampled;
  const vacuum::Tallies tallies(plan);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const vacuum::TableJob& job = *jobs[i];
    const estimate::HeapFigures& heap = figures[i].heap;
    fill_heap_tally(job, heap, tallies.of(job));
    fill_index_tallies(job, figures[i], runtime.allowance.memory_bytes(), tallies);
    std::ranges::copy(heap.slices, tallies.slices_of(job).begin());
    sampled.cached_shares[{job.database->name, job.relation->oid.value}] = heap.cached_share;
    if (!job.in_wal) continue;
    sampled.wal.add(heap.counts.images, 1);
    for (const estimate::IndexFigures& index : figures[i].indexes) sampled.wal.add(index.images, 1);
  }

  vacuum::NewStatistics statistics = new_statistics(cluster, plan, tallies);
  report_foreign_indexes(plan, tallies, problems);
  vacuum::Result& result = sampled.result;
  result.tables = table_reports(cluster, plan, tallies, statistics, true);
  for (std::size_t i = 0; i < jobs.size(); ++i)
    result.tables[jobs[i]->number].pages_sampled = figures[i].heap.pages_sampled;
  result.holding_horizons = holding_horizons(plan, tallies);
  result.blockers = vacuum::find_blockers(cluster, result.holding_horizons);
  result.written = counted_footprint(cluster, plan, tallies);
  add_horizons(cluster, rewritten, statistics);
  result.ages = ages_with(cluster, statistics);
  return sampled;
}

std::uint64_t estimate_vacuum(RunContext& context, const cluster::Cluster& cluster,
                              const vacuum::Plan& plan, const commit::Policy& policy,
                              workers::ProblemLog& problems) {
  Ledger& ledger = context.ledger;
  if (ledger.seconds_opening == 0) ledger.seconds_opening = context.seconds();
  estimate::Effort effort = effort_for(context, plan.tables.size());
  effort.compression = policy.wal ? policy.compression : Compression::none;
  SampledVacuum sampled = sample_vacuum(
      cluster, plan, ledger.rewrite ? ledger.rewrite->tables : std::span<const TableReport>(),
      effort, context.runtime, problems);
  context.estimate.cached_shares = std::move(sampled.cached_shares);
  const workers::Runtime& runtime = context.runtime;
  context.estimate.fastest = plan.costs.pages.pace_under(
      workers::Throttle(runtime.cost_delay_ms, runtime.cost_limit.value_or(plan.costs.limit)));

  // As in a dry run, the WAL is counted as if storage that is too slow never made it compress.
  const double images =
      policy.compresses_only_if_waiting ? sampled.wal.plain : sampled.wal.compressed;
  ledger.forecast.compressible_wal_bytes += rounded(images - sampled.wal.compressed);
  // In a counted footprint, the pages of a stop are those of pg_class and pg_database.
  const std::uint64_t wal_bytes =
      policy.wal ? rounded(images) + sampled.result.written.stop_pages * kPageSize : 0;
  ledger.wal_bytes += wal_bytes;
  ledger.vacuum = std::move(sampled.result);
  return wal_bytes;
}

}  // namespace pgpvac
