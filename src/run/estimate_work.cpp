// How much an estimate reads, and its model of what the real run does beside writing.
#include <algorithm>

#include "run/estimate.hpp"
#include "workers/pool.hpp"

namespace pgpvac {
namespace {

// The seconds of one core, fitted to runs on a RAM disk. docs/performance.md has the errors.
constexpr double kSecondsPerTable = 100e-6;
constexpr double kSecondsPerPageRead = 2e-6;
constexpr double kSecondsPerPageWritten = 3e-6;
constexpr double kSecondsPerRow = 12e-9;  // or per index entry

class WorkCounter {
 public:
  explicit WorkCounter(const RunContext& context)
      : state_(context.estimate), options_(context.options) {}

  void add(const TableReport& table, bool is_rewritten) {
    const TableKey key{table.database, table.oid};
    const auto measured = state_.measured.find(key);
    // --full reads a table once more to see whether it would shrink, unless it is named.
    if (measured != state_.measured.end() && options_.full &&
        (!measured->second.is_named || options_.low_space))
      add_reads(static_cast<double>(measured->second.pages), measured->second.cached_share);

    const auto vacuumed = state_.cached_shares.find(key);
    const double cached_share = vacuumed != state_.cached_shares.end() ? vacuumed->second
                                : measured != state_.measured.end() ? measured->second.cached_share
                                                                    : 1;
    // A rewrite reads the heap to place its rows, and again to copy them. A vacuum comes back to
    // the pages with dead pointers, once the indexes are clean.
    const std::uint64_t again = table.rewritten          ? table.pages
                                : table.index_passes > 0 ? table.pages_written
                                                         : 0;
    std::uint64_t read = table.pages_scanned + again;
    std::uint64_t written = table.pages_written + table.map_pages_written;
    std::uint64_t rows = table.tuples_live + table.tuples_removed + table.tuples_not_removable;
    for (const IndexReport& index : table.indexes) {
      if (!index.cleaned) continue;
      const std::uint64_t passes = is_rewritten ? 1 : table.index_passes;
      read += passes * index.pages;
      written += index.pages_written;
      rows += passes * index.entries_remaining + index.entries_removed;
    }
    add_reads(static_cast<double>(read), cached_share);
    pages_written_ += static_cast<double>(written);
    seconds_ += kSecondsPerTable + kSecondsPerRow * static_cast<double>(rows);
  }

  Work sum(unsigned cores) const {
    const double seconds =
        seconds_ + kSecondsPerPageRead * pages_read_ + kSecondsPerPageWritten * pages_written_;
    return {.computing_seconds = seconds / cores,
            .delayed_seconds = state_.fastest.seconds_for(pages_read_, pages_written_),
            .uncached_bytes = estimate::rounded(uncached_pages_) * kPageSize};
  }

 private:
  void add_reads(double pages, double cached_share) {
    pages_read_ += pages;
    uncached_pages_ += pages * (1 - cached_share);
  }

  const EstimateState& state_;
  const Options& options_;
  double seconds_ = 0;
  double pages_read_ = 0;
  double pages_written_ = 0;
  double uncached_pages_ = 0;
};

}  // namespace

// A small table has too few pages to keep the storage busy, so many tables get many readers.
estimate::Effort effort_for(const RunContext& context, std::size_t tables) {
  constexpr std::uint32_t kPages = 16384;
  constexpr std::size_t kTablesPerReader = 128;
  constexpr std::size_t kMostReaders = 16;
  return {kPages,
          static_cast<unsigned>(std::min(
              std::max<std::size_t>(context.jobs(), tables / kTablesPerReader), kMostReaders))};
}

Work estimated_work(const RunContext& context) {
  const Ledger& ledger = context.ledger;
  WorkCounter counter(context);
  if (ledger.rewrite) {
    for (const TableReport& table : ledger.rewrite->tables) counter.add(table, true);
  }
  if (ledger.vacuum) {
    for (const TableReport& table : ledger.vacuum->tables) counter.add(table, false);
  }
  return counter.sum(std::min(context.jobs(), workers::usable_cpus()));
}

}  // namespace pgpvac
