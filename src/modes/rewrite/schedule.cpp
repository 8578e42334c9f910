#include "modes/rewrite/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "format/maps.hpp"
#include "index/btree/btree.hpp"
#include "modes/rewrite/heap_copy.hpp"
#include "modes/rewrite/planner.hpp"
#include "modes/rewrite/rebuild.hpp"
#include "modes/rewrite/time_share.hpp"

namespace pgpvac::rewrite {
namespace {

using Status = TableJob::Status;

// Small tables share a step, and with it its forks and its syncs, up to these limits.
constexpr std::size_t kMostPartsInStep = 256;
constexpr std::uint64_t kMostPagesInStep = 8192;
constexpr std::uint64_t kMostPagesInTightStep = 128;

// For a part that has not been measured. Its pages may all be full, and the new ones half empty.
std::uint64_t most_new_pages_of(const Part& part) {
  const unsigned fillfactor =
      part.is_heap() ? part.fillfactor
                     : part.definition.fillfactor.value_or(index::btree::kDefaultFillfactor);
  return 2 * part.old_pages() * 100 / fillfactor + kSmallestMaps;
}

std::uint64_t new_pages_of(const TableJob& job, std::size_t part) {
  if (!job.parts[part].is_replaced) return 0;
  return job.is_measured() ? job.parts[part].new_pages(job.outcomes[part])
                           : most_new_pages_of(job.parts[part]);
}

std::uint64_t new_pages_of(const TableJob& job) {
  std::uint64_t pages = 0;
  for (std::size_t part = 0; part < job.parts.size(); ++part) pages += new_pages_of(job, part);
  return pages;
}

std::uint64_t old_pages_of(const TableJob& job) {
  std::uint64_t pages = 0;
  for (const Part& part : job.parts) pages += part.is_replaced ? part.old_pages() : 0;
  return pages;
}

// Every swap writes to pg_class, so that is rewritten last, and alone.
bool is_pg_class(const TableJob* job) {
  return job->table->oid == catalog::kPgClass;
}

// A run that takes up an interrupted --low-space reads these before it can finish anything.
bool is_read_by_this_tool(const catalog::Relation& table) {
  return std::ranges::any_of(pg_catalog::kAll, [&](const CatalogDefinition* catalog) {
    return catalog->oid == table.oid || catalog->oid == table.owner;
  });
}

std::vector<Step> group(std::span<TableJob* const> jobs, std::uint64_t most_pages,
                        const std::function<bool(const TableJob&)>& is_alone) {
  std::vector<Step> steps;
  std::size_t parts = 0;
  std::uint64_t pages = 0;
  for (TableJob* job : jobs) {
    const std::uint64_t own = job->is_measured() ? new_pages_of(*job) : job->weight();
    if (steps.empty() || is_alone(*job) || is_alone(*steps.back().jobs.back()) ||
        parts + job->parts.size() > kMostPartsInStep || pages + own > most_pages) {
      steps.emplace_back();
      parts = pages = 0;
    }
    steps.back().jobs.push_back(job);
    parts += job->parts.size();
    pages += own;
  }
  return steps;
}

}  // namespace

// With the TID map, which takes 0.8% of a heap, this makes the 1% that --low-space needs.
std::uint32_t least_window_pages(const TableJob& job) {
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(old_pages_of(job) / 500, 128, 32768));
}

Schedule::Schedule(Means& means, std::span<const catalog::TableRef> tables)
    : means_(means),
      named_(catalog::named_tables(means.cluster.databases, means.request.selection)),
      most_pages_in_step_(std::min(kMostPagesInStep, TimeShare(means).most_pages_in_step())) {
  const Request& request = means.request;
  Planner planner(means.cluster, request.only_indexes, means.problems);
  std::set<const catalog::Relation*> selected;
  for (const catalog::TableRef ref : tables) selected.insert(ref.table);
  for (const catalog::TableRef ref : tables) {
    if (selected.contains(ref.database->find(ref.table->owner))) continue;
    TableJob& job = jobs_.emplace_back(planner.plan(ref));
    if (job.status == Status::waiting && !job.parts.empty() &&
        std::ranges::none_of(job.parts, &Part::is_replaced))
      job.status = Status::left_to_vacuum;
  }

  std::vector<TableJob*> to_measure = waiting();
  std::erase_if(to_measure, [&](const TableJob* job) {
    return min_bloat_of(*job) == 0 &&
           (!job->obstacle.empty() || !(request.dry_run || request.low_space));
  });
  measure(std::move(to_measure));

  std::vector<TableJob*> hindered;
  for (TableJob* job : waiting()) {
    if (!is_worth_rewriting(*job)) {
      job->status = Status::left_to_vacuum;
    } else if (!job->obstacle.empty()) {
      hindered.push_back(job);
    }
  }
  skip(hindered);
}

std::vector<TableJob*> Schedule::waiting() {
  std::vector<TableJob*> found;
  for (TableJob& job : jobs_) {
    if (job.status == Status::waiting) found.push_back(&job);
  }
  return found;
}

void Schedule::measure(std::vector<TableJob*> jobs) {
  std::erase_if(jobs, [](const TableJob* job) { return job->is_measured() || job->parts.empty(); });
  if (means_.request.measure_by_sample) return means_.request.measure_by_sample(means_, jobs);
  means_.expect(jobs);
  TimeShare time(means_);
  for (const Step& step : group(jobs, most_pages_in_step_, [](const TableJob&) { return false; })) {
    if (!time.try_to_measure(step.jobs, [&] { Rebuild(means_, step.jobs).measure(); }))
      time.put_off(step.jobs);
    means_.runtime.requests.throw_if_stopping();
    for (const TableJob* job : step.jobs) {
      if (job->status == Status::waiting && job->obstacle.empty() && is_worth_rewriting(*job))
        time.set_aside_for(*job);
    }
    means_.note_finished(step.jobs);
  }
}

double Schedule::min_bloat_of(const TableJob& job) const {
  return named_.contains(job.table) ? 0 : means_.request.min_bloat;
}

// The maps are left out. A small table that has none yet would otherwise seem to grow.
bool Schedule::is_worth_rewriting(const TableJob& job) const {
  if (min_bloat_of(job) == 0 || !job.is_measured()) return true;
  double before = 0;
  double after = 0;
  for (std::size_t part = 0; part < job.parts.size(); ++part) {
    if (!job.parts[part].is_replaced) continue;
    before += job.parts[part].end.value;
    after += job.outcomes[part].pages;
  }
  return new_pages_of(job) < old_pages_of(job) &&
         before - after >= before * means_.request.min_bloat;
}

// Nobody has asked for a catalog that is not named, and a cluster with a slot always has some.
void Schedule::skip(std::span<TableJob* const> jobs) {
  std::map<std::pair<Oid, std::string>, std::vector<const TableJob*>> catalogs;
  for (TableJob* job : jobs) {
    job->status = Status::left_to_vacuum;
    if (!named_.contains(job->table) && job->table->oid < catalog::kFirstUserOid) {
      catalogs[{job->database->oid, job->obstacle}].push_back(job);
      continue;
    }
    means_.problems.add(
        job->database->name, job->table->qualified_name(),
        {ProblemCode::rewrite_skipped, "it is not rewritten, because " + job->obstacle}, false, 1,
        "Remove the cause and run again, or let the server do it: " +
            sql_instead(*job, means_.request.only_indexes));
  }
  for (const auto& [reason, same] : catalogs) {
    const TableJob& job = *same.front();
    notes_.push_back(fmt::format(
        "{}{} in {} is not rewritten, because {}. The server can do it: {}",
        job.table->qualified_name(),
        same.size() > 1 ? fmt::format(", like {} more catalogs,", same.size() - 1) : "",
        job.database->name, job.obstacle, sql_instead(job, means_.request.only_indexes)));
  }
}

void Schedule::give_up(std::string_view reason) {
  const std::vector<TableJob*> jobs = waiting();
  for (TableJob* job : jobs) job->obstacle = reason;
  skip(jobs);
}

bool Schedule::gives_blocks_back(const TableJob& job) const {
  return means_.request.low_space && !is_read_by_this_tool(*job.table) &&
         new_pages_of(job) > least_window_pages(job);
}

std::vector<Step> Schedule::steps() {
  std::vector<TableJob*> jobs = waiting();
  if (is_space_tight_) {
    // A table that shrinks only adds to the free space, so those that need the least go first.
    std::ranges::stable_sort(jobs, {}, [](const TableJob* job) {
      return std::pair(new_pages_of(*job) > old_pages_of(*job), new_pages_of(*job));
    });
  }
  std::stable_partition(jobs.begin(), jobs.end(), std::not_fn(is_pg_class));
  std::vector<Step> steps = group(
      jobs,
      is_space_tight_ ? std::min(kMostPagesInTightStep, most_pages_in_step_) : most_pages_in_step_,
      [&](const TableJob& job) { return is_pg_class(&job) || gives_blocks_back(job); });
  for (Step& step : steps) step.gives_blocks_back = gives_blocks_back(*step.jobs.front());
  return steps;
}

commit::Footprint Schedule::footprint(commit::Bound bound, bool logs_new_files) {
  if (bound == commit::Bound::close) {
    measure(waiting());
    is_space_tight_ = true;
  }
  // Each worker may finish a task after the window is full.
  const std::uint64_t under_way = means_.runtime.allowance.jobs() * kPagesPerHeapTask;
  constexpr std::uint64_t kProgressFileBytes = std::uint64_t{1} << 20;
  commit::Footprint footprint;
  for (const Step& step : steps()) {
    std::uint64_t scratch = 0;
    for (const TableJob* job : step.jobs) {
      scratch += Workspace::bytes_for(*job);
      for (std::size_t i = 0; i < job->parts.size(); ++i) {
        const Part& part = job->parts[i];
        if (!part.is_replaced) continue;
        const std::uint64_t pages = new_pages_of(*job, i);
        commit::Replacement replaced{part.locator,
                                     pages,
                                     part.old_pages(),
                                     part.is_logged() && logs_new_files,
                                     pages,
                                     static_cast<std::int64_t>(pages)};
        if (step.gives_blocks_back) {
          const Outcome& outcome = job->outcomes[i];
          replaced.peak_pages = std::min(
              pages, under_way + least_window_pages(*job) + outcome.peak_pages + outcome.map_pages);
          replaced.kept_pages -= part.end.value;
        }
        footprint.replacements.push_back(replaced);
      }
    }
    footprint.replacements.back().ends_step = true;
    if (scratch <= means_.runtime.allowance.memory_bytes()) scratch = 0;
    if (step.gives_blocks_back)
      scratch = std::max(scratch, Workspace::kept_bytes(*step.jobs.front())) + kProgressFileBytes;
    footprint.scratch_bytes = std::max(footprint.scratch_bytes, scratch);
  }
  add_class_rows(footprint);
  return footprint;
}

// A new version of a row may touch two pages of pg_class and one of each of its indexes. It takes
// about a 30th of a page in all.
void Schedule::add_class_rows(commit::Footprint& footprint) {
  std::map<const catalog::Database*, std::uint64_t> rows;
  for (const TableJob* job : waiting()) rows[job->database] += job->parts.size();
  for (const auto& [database, count] : rows) {
    const catalog::Relation& classes = database->at(catalog::kPgClass);
    const std::uint64_t growth = 2 + count / 30;
    footprint.add({.locator = classes.locator,
                   .size = classes.statistics.pages + growth,
                   .pages = 2 * count,
                   .map_pages = growth,
                   .new_map_pages = growth});
    for (const Oid index : classes.indexes) {
      const catalog::Relation& relation = database->at(index);
      footprint.add(
          {.locator = relation.locator, .size = relation.statistics.pages, .pages = count});
    }
  }
}

}  // namespace pgpvac::rewrite
