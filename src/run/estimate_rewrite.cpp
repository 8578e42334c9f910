// A rewrite, from a sample. The figures become the outcomes that measuring the tables would give.
#include <algorithm>
#include <cmath>

#include "format/maps.hpp"
#include "modes/estimate/index_sample.hpp"
#include "run/estimate.hpp"

namespace pgpvac {
namespace {

using rewrite::Part;

// Of values in a TOAST table. Their last chunks leave some room unused.
constexpr double kChunkBytesPerPage = 7500;

// In the order of the parts, in which each heap comes before its indexes.
void add_targets(const rewrite::TableJob& job, std::vector<estimate::Target>& targets) {
  for (const Part& part : job.parts) {
    if (part.is_heap()) {
      targets.push_back({.ref = {job.database, part.relation},
                         .end = part.end,
                         .rules = part.rules,
                         .columns = &part.columns});
    } else {
      targets.back().indexes.push_back({part.relation, part.method, part.end});
    }
  }
}

// `kept_share` is less than one for a TOAST table that loses the values of dropped columns.
rewrite::Outcome heap_outcome(const Part& part, const estimate::HeapFigures& heap,
                              double kept_share) {
  const estimate::HeapCounts& counts = heap.counts;
  rewrite::Outcome outcome{
      .live = estimate::rounded(counts.live * kept_share),
      .removed = estimate::rounded(counts.removed + counts.rows * (1 - kept_share)),
      .rows = estimate::rounded(counts.rows * kept_share),
      .frozen = estimate::rounded(counts.frozen),
      .not_removable = estimate::rounded(counts.not_removable),
      .unfrozen = heap.unfrozen};
  if (!part.is_replaced) return outcome;
  constexpr double kRoundingError = 1e-6;
  const double packed = std::ceil(counts.packed_pages * kept_share - kRoundingError);
  outcome.pages = heap.pages_sampled == 0
                      ? part.end.value
                      : static_cast<std::uint32_t>(std::min<double>(packed, UINT32_MAX));
  if (outcome.pages == 0) return outcome;
  outcome.map_pages =
      free_space_map::page_count({outcome.pages}) + visibility_map::page_count({outcome.pages});
  outcome.all_frozen = static_cast<std::uint32_t>(std::min<double>(
      std::round(outcome.pages * counts.all_frozen / counts.pages), outcome.pages));
  return outcome;
}

rewrite::Outcome index_outcome(const estimate::IndexTarget& index,
                               const estimate::IndexFigures& figures,
                               const rewrite::Outcome& heap) {
  // Where the two must agree, the heap's count of rows is the better one.
  const bool has_every_row = index.method->traits.indexes_every_row &&
                             index.method->traits.counts_rows && !index.relation->is_partial;
  const double entries =
      has_every_row ? static_cast<double>(heap.rows) : figures.entries - figures.removed;
  return {.pages = estimate::rewritten_pages(index, figures, entries),
          .live = estimate::rounded(entries),
          .removed = estimate::rounded(figures.removed)};
}

}  // namespace

std::map<TableKey, SampledTable> sample_rewrite(rewrite::Means& means,
                                                std::span<rewrite::TableJob* const> jobs,
                                                const estimate::Effort& effort) {
  std::vector<estimate::Target> targets;
  for (const rewrite::TableJob* job : jobs) add_targets(*job, targets);
  const std::vector<estimate::Figures> figures =
      estimate::sample(means.cluster, targets, effort, means.runtime.requests, means.problems);

  std::map<TableKey, SampledTable> seen;
  std::size_t next = 0;
  for (rewrite::TableJob* job : jobs) {
    double dropped_pages = 0;
    while (job->outcomes.size() < job->parts.size()) {
      const Part& part = job->parts[job->outcomes.size()];
      const estimate::Target& target = targets[next];
      const estimate::Figures& own = figures[next++];
      const double kept_share =
          std::max(0.0, 1 - dropped_pages / std::max(own.heap.counts.packed_pages, 1.0));
      const rewrite::Outcome heap =
          job->outcomes.emplace_back(heap_outcome(part, own.heap, kept_share));
      if (part.is_replaced)
        dropped_pages = own.heap.counts.dropped_toast_bytes / kChunkBytesPerPage;

      SampledTable& table = seen[{job->database->name, part.relation->oid.value}];
      table = {own.heap.pages_sampled, own.heap.cached_share, part.end.value};
      for (std::size_t i = 0; i < target.indexes.size(); ++i) {
        job->outcomes.push_back(index_outcome(target.indexes[i], own.indexes[i], heap));
        table.pages += target.indexes[i].end.value;
      }
    }
  }
  return seen;
}

void estimate_rewrite(RunContext& context, rewrite::Means& means,
                      std::span<rewrite::TableJob* const> jobs) {
  if (context.ledger.seconds_opening == 0) context.ledger.seconds_opening = context.seconds();
  std::map<TableKey, SampledTable> seen =
      sample_rewrite(means, jobs, effort_for(context, jobs.size()));
  const auto named = catalog::named_tables(means.cluster.databases, context.options.selection);
  for (const rewrite::TableJob* job : jobs) {
    for (const Part& part : job->parts) {
      if (part.is_heap())
        seen.at({job->database->name, part.relation->oid.value}).is_named =
            named.contains(job->table);
    }
  }
  context.estimate.measured.merge(seen);
  context.estimate.fastest = means.request.page_costs.pace_under(means.throttle);
}

}  // namespace pgpvac
