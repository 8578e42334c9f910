#include "run/salvage_step.hpp"

#include "commit/undo.hpp"
#include "modes/export/salvage.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac {
namespace {

struct StopRequested : std::exception {};

// Shows progress, and gives the export up on a request to stop.
class Watcher {
 public:
  Watcher(const RunContext& context, const datadir::DataDirectory& directory,
          std::span<const catalog::TableRef> tables)
      : context_(context), tables_(tables), first_pages_{0} {
    for (const catalog::TableRef& ref : tables) {
      const std::string path = directory.fork_path(ref.table->locator, Fork::main);
      first_pages_.push_back(first_pages_.back() + storage::measure_fork(path).end.value);
    }
  }

  void operator()(std::size_t table, BlockNumber block) {
    if (context_.requests.poll()) throw StopRequested();
    if (!context_.on_progress || context_.seconds() < next_seconds_) return;
    next_seconds_ = context_.seconds() + 0.1;
    const catalog::TableRef& ref = tables_[table];
    context_.on_progress({.table = ref.database->name + '.' + ref.table->qualified_name(),
                          .phase = "salvaging",
                          .phase_pages_done = block.value,
                          .phase_pages = first_pages_[table + 1] - first_pages_[table],
                          .tables_done = table,
                          .tables = tables_.size(),
                          .run_pages_done = first_pages_[table] + block.value,
                          .run_pages = first_pages_.back()});
  }

 private:
  const RunContext& context_;
  std::span<const catalog::TableRef> tables_;
  std::vector<std::uint64_t> first_pages_;  // of each table, and after the last
  double next_seconds_ = 0;
};

}  // namespace

bool SalvageStep::run(RunContext& context, const vacuum::Subject& subject,
                      const vacuum::Plan& plan) {
  const Options& options = context.options;
  Report& report = context.report;
  // A refusal after the export would leave files in the way of the next try.
  if (!options.undo_file.empty() && !options.dry_run) {
    commit::vet_new_undo_file(subject.directory, options.undo_file);
  }
  std::vector<catalog::TableRef> vacuumed;
  for (const vacuum::TableJob& job : plan.tables) {
    if (!job.skipped) vacuumed.push_back({job.database, job.relation});
  }
  const auto tables = row_export::tables_at_risk(vacuumed, options.selection);
  try {
    row_export::Result result = row_export::export_dead_rows(
        {subject.directory, subject.transactions, subject.problems}, tables,
        options.salvage_directory, Watcher(context, subject.directory, tables));
    rows_ = std::move(result.rows);
    report.notes.insert(report.notes.end(), result.notes.begin(), result.notes.end());
    return true;
  } catch (const StopRequested&) {
    report.outcome = Outcome::stopped;
    report.notes.emplace_back("The export was not complete, so it was removed. Nothing changed.");
    return false;
  }
}

void SalvageStep::add_counts(const vacuum::Plan& plan, Report& report) const {
  for (const vacuum::TableJob& job : plan.tables) {
    const auto found = rows_.find(job.relation);
    if (found != rows_.end()) report.tables.at(job.number).tuples_salvaged = found->second;
  }
}

}  // namespace pgpvac
