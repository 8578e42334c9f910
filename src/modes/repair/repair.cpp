#include "modes/repair/repair.hpp"

#include <algorithm>
#include <set>

#include "modes/repair/heap_repair.hpp"
#include "modes/repair/horizons.hpp"
#include "modes/repair/index_repair.hpp"
#include "modes/repair/log_end.hpp"

namespace pgpvac::repair {
namespace {

using catalog::Relation;
using check::Part;
using check::Table;

bool has_code(std::span<const Problem> problems, ProblemCode code) {
  return std::ranges::any_of(
      problems, [&](const Problem& problem) { return problem.code == problem_kind(code).name; });
}

// ANALYZE makes the rows of the two statistics catalogs anew.
bool is_vital(const Part& heap) {
  constexpr Oid kPgStatistic{2619};
  constexpr Oid kPgStatisticExtData{3429};
  const Oid oid =
      heap.relation->kind == catalog::Kind::toast ? heap.relation->owner : heap.relation->oid;
  return oid < catalog::kFirstUserOid && oid != kPgStatistic && oid != kPgStatisticExtData;
}

class Repair {
 public:
  Repair(const check::Run& run, std::span<const Problem> mendable, commit::Session& session,
         workers::ProblemLog& problems, Report& report)
      : run_(run),
        session_(session),
        report_(report),
        writer_(session, session.policy().workers),
        bench_{run, writer_, problems},
        has_unknown_(has_code(mendable, ProblemCode::xid_status_unknown)) {}

  bool carry_out() {
    const bool finished =
        check::check_tables(
            run_, damaged_tables(),
            [&](const Table& table, const check::HeapNotes& notes) { mend(table, notes); }) &&
        !bench_.stopping();
    // The catalogs count on the unlogged tables' pages, so those must no longer be rolled back.
    if (session_.has_unsynced_unlogged_pages()) session_.checkpoint();
    lower_horizons(bench_, ceilings_);
    writer_.flush();
    if (finished) mend_log_end();
    return finished;
  }

 private:
  // A TOAST table comes before its owner, whose rows may lose their chunks with it.
  std::vector<const Table*> damaged_tables() const {
    const auto is_damaged = [&](const Part& part) { return run_.plan.tally(part).mendable.load(); };
    std::vector<const Table*> tables;
    for (std::size_t i = run_.plan.tables.size(); i-- > 0;) {
      const Table& table = run_.plan.tables[i];
      const bool owns_last = !tables.empty() && tables.back()->heap.relation == toast_of(table);
      if (owns_last || is_damaged(table.heap) || std::ranges::any_of(table.others, is_damaged))
        tables.push_back(&table);
    }
    return tables;
  }

  static const Relation* toast_of(const Table& table) {
    return table.heap.database->find(table.heap.relation->toast);
  }

  std::optional<std::string_view> why_not_discard(const Table& table) const {
    const Options& options = run_.options;
    const bool named = !options.selection.tables.empty() || !options.selection.relations.empty();
    if (run_.plan.tally(table.heap).suspect) return check::kWhenDescriptionIsSuspect;
    if (!options.discard_damaged) return "";
    if (named || !is_vital(table.heap)) return std::nullopt;
    return "A system catalog's row may stand for a whole table, so it is given up only if the "
           "catalog is named with --table or --rel. Restoring from a backup is safer.";
  }

  std::optional<std::string_view> why_keep_hints() const {
    if (has_dependents_elsewhere_) {
      return "Rows outside the selection depend on these hints too. Restore the pg_xact segment, "
             "or repair the whole cluster.";
    }
    if (has_unknown_ && run_.subject.transactions.hinted().any_wiped() &&
        !run_.options.discard_damaged) {
      return "These hints are the only sign that the commit log was wiped, so they stay while any "
             "row's status is unknown. Restore the pg_xact segment, or add --discard-damaged.";
    }
    return std::nullopt;
  }

  bool covers_cluster() const {
    return catalog::selects_whole_databases(
               {run_.options.selection, run_.options.process_main, run_.options.process_toast}) &&
           run_.options.selection.databases.empty();
  }

  // Whether a file that this repair does not touch has rows whose fate only others' hints tell. In
  // a repair of the whole cluster such a file belongs to no table, or to a prepared transaction's.
  bool finds_dependents_elsewhere() const {
    if (covers_cluster() && run_.subject.transactions.prepared().empty()) return false;
    std::set<std::string_view> covered;
    for (const Table& table : run_.plan.tables) covered.insert(table.heap.path);
    return std::ranges::any_of(run_.subject.transactions.hinted().dependent_files(),
                               [&](const std::string& path) { return !covered.contains(path); });
  }

  void mend(const Table& table, const check::HeapNotes& notes) {
    const std::optional<HeapResult> heap =
        repair_heap(bench_, table, notes, {why_not_discard(table), why_keep_hints()},
                    lost_rows_.contains(toast_of(table)));
    if (!heap) return;
    if (!heap->killed.empty()) lost_rows_.insert(table.heap.relation);
    damage_left_ |= heap->damage_left;
    std::ranges::copy(heap->losses, std::back_inserter(report_.problems));
    note_ceiling(table, heap->oldest);
    TableReport& entry = entry_of(table);
    entry.pages_written = heap->pages_written;

    for (const Part& part : table.others) {
      if (part.fork == Fork::free_space_map) {
        check::check_free_space_map(run_.subject, part, map_mender(bench_, part, part));
      } else if (part.method() != nullptr && part.method()->holds_tids() &&
                 table.held_by == nullptr &&
                 (heap->pages_written > 0 || run_.plan.tally(part).mendable ||
                  run_.plan.tally(part).entries_past_end > 0)) {
        if (heap->lost_pages_left) {
          report_dangling(bench_, part, notes);
          continue;
        }
        const IndexResult result = repair_index(bench_, part, notes, heap->killed);
        IndexReport& index =
            *std::ranges::find(entry.indexes, part.relation->oid.value, &IndexReport::oid);
        index.entries_removed = result.entries_removed;
        index.pages_written = result.pages_written;
      }
    }
    writer_.flush();
  }

  void note_ceiling(const Table& table, heap::Unfrozen ceiling) {
    if (table.bad_horizon) {
      ceiling.note(table.cutoffs.frozen_xid);
      ceiling.note(table.cutoffs.min_multi);
      check::report(bench_.problems, table.heap, *table.bad_horizon, true);
    }
    const Relation& relation = *table.heap.relation;
    if (!ceiling.none()) ceilings_[{relation.locator.database, relation.oid}] = ceiling;
  }

  // A sequence has no entry, and no damage that could be mended.
  TableReport& entry_of(const Table& table) {
    return *std::ranges::find_if(report_.tables, [&](const TableReport& entry) {
      return entry.oid == table.heap.relation->oid.value &&
             entry.database == table.heap.database->name;
    });
  }

  void mend_log_end() {
    const std::optional<Damage> damage = run_.subject.transactions.check_log_end();
    if (!damage) return;
    const bool mendable = !damage_left_ && saw_every_row();
    bench_.problems.add("", "", *damage, mendable);
    if (!mendable) return;
    session_.checkpoint();
    restore_log_end(run_.subject, session_);
  }

  bool saw_every_row() const {
    const auto has_other_method = [](const catalog::Database& database) {
      return std::ranges::any_of(database.relations, [](const auto& entry) {
        return entry.second.has_rows() && !entry.second.is_heap();
      });
    };
    const auto is_cut_short = [](const Table& table) {
      return table.heap.relation->has_rows() && !table.heap.complete;
    };
    return covers_cluster() && !has_dependents_elsewhere_ &&
           !has_code(report_.problems, ProblemCode::catalog) &&
           std::ranges::none_of(run_.subject.databases, has_other_method) &&
           std::ranges::none_of(run_.plan.tables, is_cut_short);
  }

  const check::Run& run_;
  commit::Session& session_;
  Report& report_;
  commit::Batcher writer_;
  Workbench bench_;
  bool has_unknown_;
  bool has_dependents_elsewhere_ = finds_dependents_elsewhere();
  bool damage_left_ = false;
  Ceilings ceilings_;
  std::set<const Relation*> lost_rows_;
};

}  // namespace

bool repair(const check::Run& run, std::span<const Problem> mendable, commit::Session& session,
            workers::ProblemLog& problems, Report& report) {
  return Repair(run, mendable, session, problems, report).carry_out();
}

}  // namespace pgpvac::repair
