#include "modes/rewrite/means.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace pgpvac::rewrite {

Means::Means(cluster::Cluster& its_cluster, const Request& its_request,
             workers::Runtime& its_runtime, workers::ProblemLog& its_problems)
    : cluster(its_cluster),
      request(its_request),
      runtime(its_runtime),
      problems(its_problems),
      throttle(runtime.cost_delay_ms, runtime.cost_limit.value_or(request.cost_limit)) {}

void Means::expect(std::span<TableJob* const> jobs) {
  totals_ = {.tables = jobs.size()};
  for (const TableJob* job : jobs) totals_.run_pages += job->weight();
  counters->table_pages_done = 0;
}

void Means::note_finished(std::span<TableJob* const> jobs) {
  totals_.tables_done += jobs.size();
  for (const TableJob* job : jobs) totals_.run_pages_done += job->weight();
  counters->table_pages_done = 0;
}

void Means::show_progress(std::span<TableJob* const> jobs) const {
  if (!runtime.on_progress) return;
  const TableJob& job = *jobs[std::min<std::size_t>(counters->table, jobs.size() - 1)];
  std::uint64_t weight = 0;
  for (const TableJob* each : jobs) weight += each->weight();
  Progress progress = totals_;
  progress.table = fmt::format("{}.{}", job.database->name, job.table->qualified_name());
  const char* phase = counters->phase;
  progress.phase = phase != nullptr ? phase : "starting";
  progress.phase_pages = counters->phase_pages;
  progress.phase_pages_done = std::min(counters->phase_pages_done.load(), progress.phase_pages);
  progress.run_pages_done =
      std::min(totals_.run_pages_done + std::min(counters->table_pages_done.load(), weight),
               totals_.run_pages);
  runtime.on_progress(progress);
}

std::string Means::scratch_folder() const {
  return request.dry_run ? std::filesystem::temp_directory_path().string()
                         : cluster.directory.root();
}

}  // namespace pgpvac::rewrite
