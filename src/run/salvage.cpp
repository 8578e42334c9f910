#include "run/salvage.hpp"

#include <fmt/core.h>

#include "cluster/catalogs.hpp"
#include "commit/undo.hpp"
#include "modes/check/heap_page.hpp"
#include "run/exporting.hpp"
#include "run/opening.hpp"

namespace pgpvac {
namespace {

using row_export::Rows;

void salvage_tables(RunContext& context, const cluster::Cluster& cluster,
                    std::span<const catalog::TableRef> tables, const row_export::Request& request) {
  // A refusal after the export would leave files in the way of the next try.
  if (!context.options.undo_file.empty() && !context.options.dry_run)
    commit::vet_new_undo_file(cluster.directory, context.options.undo_file);
  enter_export(context, [&] {
    return row_export::export_tables(cluster, tables, request, context.runtime, context.problems);
  });
}

// Looks at a page as the repair will.
class RepairForecast {
 public:
  RepairForecast(const cluster::Cluster& cluster, const check::Table& table, bool discards)
      : toast_(check::index_toast(cluster, table)),
        check_(cluster, table, toast_ ? &*toast_ : nullptr),
        discards_(discards) {}

  std::optional<std::vector<row_export::Doomed>> doomed_on(const storage::PageOrDamage& read) {
    const check::PageFindings& found = check_.check(read);
    if (found.flaws.empty()) return std::nullopt;
    std::vector<row_export::Doomed> doomed;
    for (const check::Flaw& flaw : found.flaws) {
      if (discards_ && flaw.remedy == check::Remedy::discard)
        doomed.push_back({flaw.pointers, flaw.damage.what()});
    }
    return doomed;
  }

 private:
  std::optional<catalog::ToastIndex> toast_;
  check::HeapPageCheck check_;
  bool discards_;
};

}  // namespace

void salvage(RunContext& context, const cluster::Cluster& cluster,
             std::span<const catalog::TableRef> tables) {
  salvage_tables(context, cluster, tables, export_request(context, Rows::removable));
}

void salvage_before_repair(RunContext& context, const cluster::Cluster& cluster,
                           const check::Survey& survey) {
  std::map<const catalog::Relation*, const check::Table*> checked;
  std::vector<catalog::TableRef> damaged;
  for (const check::Table& table : survey.plan.tables) {
    const check::Part& heap = table.heap;
    if (heap.relation == nullptr) continue;
    checked[heap.relation] = &table;
    // The repair leaves the rows of a suspect table alone.
    if (survey.plan.tally(heap).mendable && !survey.plan.tally(heap).suspect &&
        heap.relation->kind != catalog::Kind::toast)
      damaged.push_back({heap.database, heap.relation});
  }
  row_export::Request request = export_request(context, Rows::given_up);
  request.verdict_for = [&](const catalog::Relation& table) -> row_export::PageVerdict {
    return [forecast = std::make_shared<RepairForecast>(cluster, *checked.at(&table),
                                                        context.options.discard_damaged)](
               const storage::PageOrDamage& read) { return forecast->doomed_on(read); };
  };
  salvage_tables(context, cluster, damaged, request);
}

bool salvage_if_unfit_for_vacuum(RunContext& context) {
  // In a dry run this only looks. The vacuum opens the cluster again, and makes the same notes.
  const std::size_t notes = context.ledger.notes.size();
  const bool had_refused = context.has_refused;
  std::optional<std::string> cause;
  try {
    workers::ProblemLog skipped;
    read_catalogs(*open_strictly(context), context.options.selection, skipped);
    if (!skipped.empty()) cause = skipped.findings().front().message;
  } catch (const Error& refusal) {
    if (is_resource_error(refusal.error_number())) throw;
    cause = refusal.failure().cause;
  }
  context.ledger.notes.resize(notes);
  context.has_refused = had_refused;
  if (!cause) return false;
  export_what_remains(context, Rows::dead);
  context.note(fmt::format("No vacuum was planned: {}.", *cause));
  return true;
}

}  // namespace pgpvac
