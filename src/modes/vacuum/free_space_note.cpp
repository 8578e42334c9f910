#include "modes/vacuum/free_space_note.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "heap/packing.hpp"

namespace pgpvac::vacuum {
namespace {

// Less than this is what a table in use needs for its updates.
constexpr double kLeastShare = 0.2;
constexpr std::uint64_t kLeastBytes = std::uint64_t{1} << 20;

// Free space counts only as far as whole rows of the table's average size would fill it.
std::uint64_t spare_bytes(const TableJob& job, const TableTally& tally, double rows) {
  const double pages = tally.new_end.value;
  const double used = pages * heap::kTupleRoom - static_cast<double>(tally.free_bytes);
  const auto room = static_cast<double>(heap::room_under(job.relation->fillfactor().value_or(100)));
  const double packed =
      rows > 0 ? std::ceil(rows / std::max(1.0, std::floor(room * rows / used))) : 0;
  return pages - packed >= pages * kLeastShare
             ? static_cast<std::uint64_t>(pages - packed) * kPageSize
             : 0;
}

}  // namespace

std::optional<std::string> note_on_free_space(const Plan& plan, const Tallies& tallies,
                                              const NewStatistics& statistics,
                                              const Version& version) {
  std::uint64_t total = 0;
  std::uint64_t most = 0;
  const TableJob* largest = nullptr;
  for (const TableJob& job : plan.tables) {
    const TableTally& tally = tallies.of(job);
    const auto found = statistics.find(key_of(*job.relation));
    if (found == statistics.end() || found->second.tuples < 0 || found->second.pages == 0) continue;
    const double rows =
        double{found->second.tuples} + static_cast<double>(tally.heap.not_removable);
    const std::uint64_t bytes = spare_bytes(job, tally, rows);
    total += bytes;
    if (bytes > most) largest = &job;
    most = std::max(most, bytes);
  }
  if (total < kLeastBytes) return std::nullopt;
  return fmt::format(
      "About {} is free inside {}{}. New rows will use it. {}", human_bytes(total),
      most < total ? "the tables, most of it in " : "", largest->relation->qualified_name(),
      version.can_be_rewritten()
          ? "--full gives it back to the file system, and a dry run says how much with the indexes."
          : "The server's VACUUM FULL gives it back to the file system.");
}

}  // namespace pgpvac::vacuum
