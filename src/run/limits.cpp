#include "run/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "commit/local_disk.hpp"

namespace pgpvac {
namespace {

using commit::Bound;
using commit::Footprint;
using commit::LocalDisk;
using commit::RelationWrites;

// The most that a process has open for reading: a table, an index, their maps, the commit log, and
// their folders.
constexpr unsigned kReadingDescriptors = 16;
// postmaster.pid, and a folder on each of a few filesystems.
constexpr unsigned kGuardingDescriptors = 4;
constexpr unsigned kLeastOpenFiles = 3;

// The leader holds a pipe for each worker.
void fit_into_descriptors(RunContext& context) {
  const bool writes = context.options.mode != Mode::check &&
                      context.options.mode != Mode::export_rows &&
                      context.options.heap_file.empty();
  const unsigned beside_pipes =
      kReadingDescriptors + (writes ? kGuardingDescriptors + kLeastOpenFiles : 0);
  const unsigned ample =
      beside_pipes + context.jobs() + (writes ? LocalDisk::kMostOpenFiles - kLeastOpenFiles : 0);
  unsigned spare = spare_descriptors(ample);
  if (spare < ample && raise_descriptor_limit(ample - spare)) {
    context.note("The run raised its soft limit on open files (ulimit -n).");
    spare = spare_descriptors(ample);
  }
  if (spare == ample) return;

  constexpr std::string_view kReason = "The number of open files is limited (ulimit -n)";
  if (writes && spare <= beside_pipes) {
    context.refuse(
        {fmt::format("too few files may be open: the run needs {} more", beside_pipes + 1 - spare),
         "", "Raise the limit on open files (ulimit -n), and run again.", EMFILE});
  } else if (writes) {
    context.note(fmt::format("{}, so the run opens files more often.", kReason));
  }
  context.runtime.allowance.lower_jobs(spare > beside_pipes ? spare - beside_pipes : 1, kReason);
}

void require_size(RunContext& context, const std::string& path, std::uint64_t end) {
  const std::uint64_t limit = file_size_limit();
  if (end <= limit) return;
  context.refuse({fmt::format("the run may write up to {} into a file, and the size of files is "
                              "limited to {}",
                              human_bytes(end), human_bytes(limit)),
                  path, "Raise the limit on the size of files (ulimit -f), and run again.", EFBIG});
}

}  // namespace

void fit_into_limits(RunContext& context) {
  fit_into_descriptors(context);
  // A vacuum has one pool, and learns from that. A search for damage forks one for each pass.
  if (context.options.mode == Mode::check || context.options.mode == Mode::repair)
    context.runtime.allowance.fit_jobs(workers::Pool(context.jobs(), [](unsigned, unsigned) {}));
}

unsigned files_to_keep_open(unsigned jobs) {
  const unsigned others = kReadingDescriptors + jobs;
  const unsigned spare = spare_descriptors(others + LocalDisk::kMostOpenFiles);
  return std::max(spare, others + kLeastOpenFiles) - others;
}

void require_file_sizes(RunContext& context, const datadir::DataDirectory& directory,
                        const std::function<Footprint(Bound)>& most, const commit::Policy& policy) {
  if (file_size_limit() == kNoFileSizeLimit) return;
  require_size(context, directory.wal_path(), directory.control().wal_segment_bytes());
  const Footprint footprint = most(Bound::close);
  for (const RelationWrites& writes : footprint.relations) {
    // A table is larger than its maps, unless both are far smaller than a segment of WAL.
    const std::uint64_t pages = writes.pages > 0 ? writes.size : writes.map_pages;
    require_size(context, directory.fork_path(writes.locator, Fork::main),
                 std::min<std::uint64_t>(pages, kBlocksPerSegment) * kPageSize);
  }
  for (const commit::Replacement& replaced : footprint.replacements) {
    require_size(context, directory.fork_path(replaced.locator, Fork::main),
                 std::min<std::uint64_t>(replaced.new_pages, kBlocksPerSegment) * kPageSize);
  }
  const std::string& undo_file = context.options.undo_file;
  for (const DiskNeed& need : disk_needs(directory, footprint, Bound::rough, policy, undo_file)) {
    require_size(context, directory.path(commit::kUnloggedJournalName), need.journal_bytes);
    require_size(context, undo_file, need.undo_bytes);
  }
}

void require_file_sizes(RunContext& context, const datadir::DataDirectory& directory,
                        const commit::Undo& undo) {
  for (const auto& [name, writes] : undo.writes())
    require_size(context, directory.path(name), writes.end);
}

}  // namespace pgpvac
