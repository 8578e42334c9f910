#include "modes/vacuum/table_time.hpp"

#include <fmt/core.h>

#include "format/maps.hpp"

namespace pgpvac::vacuum {
namespace {

using namespace block_flag;

// Of the pages that this run has finished or postponed, the share that the next one cannot skip.
double share_read_again(const TableJob& job, BlockMap blocks) {
  const std::uint8_t enough =
      job.settings.aggressive ? visibility_map::kBothBits : visibility_map::kAllVisible;
  double seen = 0;
  double again = 0;
  for (const std::uint8_t flags : blocks.flags) {
    const bool is_postponed = (flags & (kPostponed | kDeferred)) == kPostponed;
    if ((flags & kFinished) == 0 && !is_postponed) continue;
    ++seen;
    if (!job.settings.skip_pages || (flags & enough) != enough) ++again;
  }
  return seen > 0 ? again / seen : 0;
}

}  // namespace

TableSize size_of(const TableJob& job, BlockMap blocks, bool is_last) {
  const auto is_wanted = [](std::uint8_t flags) { return (flags & kWanted) != 0; };
  return {.pages = static_cast<double>(job.end.value),
          .wanted_pages = static_cast<double>(std::ranges::count_if(blocks.flags, is_wanted)),
          .index_pages = static_cast<double>(job.index_blocks.size()),
          .indexes = static_cast<double>(job.indexes.size()),
          .may_bypass_indexes = job.settings.index_cleanup == IndexCleanup::automatic,
          .is_last = is_last};
}

void note_what_was_cut(const TableJob& job, BlockMap blocks, const TimeBudget& budget,
                       Backlog backlog, bool finished, TableTally& tally) {
  if (finished && !tally.out_of_time) return;
  // With time for the indexes, the pages that have kept dead pointers would have been marked.
  const bool needs_pass = !job.keeps_dead && (backlog.pages > 0 || tally.index_passes > 0);
  const double pass = needs_pass ? budget.pass_seconds(backlog) : 0;
  const bool lacked_pass = tally.out_of_time && tally.index_passes > 0;
  const double rescan = lacked_pass ? 0 : budget.rescan_seconds(share_read_again(job, blocks));
  using Step = workers::Shortfall::Step;
  tally.cut_step = pass > rescan ? Step::index_pass : Step::rescan;
  tally.cut_seconds = pass + rescan;
  tally.seconds_granted = budget.seconds_granted();
}

std::vector<workers::Shortfall> find_shortfalls(const Plan& plan, const Tallies& tallies,
                                                workers::Pace fastest, double seconds) {
  std::vector<workers::Shortfall> shortfalls;
  for (const TableJob& job : plan.tables) {
    if (job.skipped) continue;
    const TableTally& tally = tallies.of(job);
    const auto name = [&] {
      return fmt::format("{}.{}", job.database->name, job.relation->qualified_name());
    };
    if (tally.cut_seconds > 0) {
      // A table that was begun late has not shown its speed.
      const bool exceeds =
          tally.seconds_granted > seconds / 2 && tally.cut_seconds > seconds * TimeBudget::kUsable;
      shortfalls.push_back({tally.cut_step, name(), exceeds, tally.cut_seconds});
    } else if (!tally.finished && tally.heap.pages_scanned == 0 && shortfalls.empty()) {
      // The next table in line was not even begun, so its indexes' speed is a guess.
      const auto pages = static_cast<double>(job.index_blocks.size());
      shortfalls.push_back({workers::Shortfall::Step::index_pass, name(), false,
                            workers::kModestPace.at_least(fastest).seconds_for(pages, pages)});
    }
  }
  return shortfalls;
}

}  // namespace pgpvac::vacuum
