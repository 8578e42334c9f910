#include "run/forecast.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "run/estimate.hpp"
#include "storage/read_rate.hpp"

namespace pgpvac {
namespace {

using commit::Footprint;
using commit::Policy;

// All in bytes per second.
constexpr double kMemoryRate = 4e9;
constexpr double kModestRate = 400e6;
constexpr double kMostWriteRate = 1e9;  // fast devices read much faster than they write
constexpr double kSlowRate = 250e6;

// A run that writes less takes about a second on any storage.
constexpr std::uint64_t kLeastMeasuredBytes = std::uint64_t{64} << 20;

// An unlogged page is written to the journal too, unless its segment is written anew.
std::uint64_t page_bytes(const Footprint& counted, const Policy& policy) {
  std::uint64_t pages = 0;
  for (const commit::RelationWrites& writes : counted.relations) {
    const std::uint64_t once = writes.pages + writes.map_pages;
    pages += writes.logged || !policy.wal ? once
             : policy.allows_shadows      ? std::min(2 * once, writes.size + 2 * writes.map_pages)
                                          : 2 * once;
  }
  return pages * kPageSize + counted.new_bytes(false);
}

// A dry run builds no new files, so their images are taken to shrink by half, as most tables' do.
std::uint64_t compressed_wal_bytes(const RunContext& context, const Footprint& counted,
                                   const Policy& policy) {
  const std::uint64_t of_new_files =
      policy.compression != Compression::none ? counted.new_bytes(true) / 2 : 0;
  return counted.wal_bytes.value_or(0) - of_new_files -
         context.ledger.forecast.compressible_wal_bytes;
}

// The first segment of the largest relation that the run changes; empty if there is none.
std::string largest_file(const datadir::DataDirectory& directory, const Footprint& counted) {
  std::pair<std::uint64_t, RelFileLocator> largest;
  for (const commit::RelationWrites& writes : counted.relations)
    largest = std::max(largest, {writes.size, writes.locator});
  for (const commit::Replacement& replaced : counted.replacements)
    largest = std::max(largest, {replaced.old_pages, replaced.locator});
  return largest.first > 0 ? directory.fork_path(largest.second, Fork::main) : "";
}

// In bytes per second, for a run that moves that many.
double storage_rate(const RunContext& context, const datadir::DataDirectory& directory,
                    const Footprint& counted, std::uint64_t bytes) {
  const std::string path = largest_file(directory, counted);
  if (filesystem_of(path.empty() ? directory.root() : parent_path(path)).in_memory)
    return kMemoryRate;
  if (bytes < kLeastMeasuredBytes || context.options.cost_delay_ms > 0) return kModestRate;
  return storage::measure_read_rate(path).value_or(kModestRate);
}

// A dry run has done all the reading and computing, and an estimate has a model of them. What is
// left is writing. Neither may write, so they take that to be as fast as reading, which a volume's
// limit on bandwidth makes true.
double seconds_of_run(const RunContext& context, const datadir::DataDirectory& directory,
                      const Footprint& counted, const Policy& policy) {
  const double so_far =
      context.options.estimate ? context.ledger.seconds_opening : context.seconds();
  const Work work = context.options.estimate ? estimated_work(context) : Work{};
  const std::uint64_t bytes =
      page_bytes(counted, policy) + compressed_wal_bytes(context, counted, policy);
  const double rate = storage_rate(context, directory, counted, bytes + work.uncached_bytes);
  if (rate < kSlowRate && context.options.mode == Mode::vacuum && !context.options.full) {
    context.note(fmt::format(
        "The storage moves about {} a second, and the run would write {}. That sets its time, and "
        "on such storage it gains little over the server's own VACUUM.",
        human_bytes(static_cast<std::uint64_t>(rate)), human_bytes(bytes)));
  }
  const double reading = static_cast<double>(work.uncached_bytes) / rate;
  const double writing =
      static_cast<double>(bytes) / (rate == kMemoryRate ? rate : std::min(rate, kMostWriteRate));
  return so_far +
         std::max(std::max(work.computing_seconds, reading) + writing, work.delayed_seconds);
}

}  // namespace

void forecast(const RunContext& context, std::span<const DiskNeed> needs) {
  for (const DiskNeed& need : needs) {
    context.ledger.forecast.disks.push_back(
        {need.folder, need.bytes(), need.filesystem.available_bytes});
  }
}

void forecast(const RunContext& context, const datadir::DataDirectory& directory, Footprint counted,
              std::uint64_t wal_bytes, const Policy& policy) {
  counted.wal_bytes = wal_bytes;
  const std::vector<DiskNeed> needs =
      disk_needs(directory, counted, commit::Bound::close, policy, context.options.undo_file);
  forecast(context, needs);
  if (!policy.watched_disks.empty() && !std::ranges::all_of(needs, &DiskNeed::fits))
    context.note("The real run may stop early, cleanly, because a disk gets full.");

  context.ledger.forecast.seconds = seconds_of_run(context, directory, counted, policy);
}

}  // namespace pgpvac
