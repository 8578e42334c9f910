#include "modes/repair/repair.hpp"

#include <algorithm>
#include <set>

#include "modes/check/passes.hpp"
#include "modes/repair/footprint.hpp"
#include "modes/repair/heap_repair.hpp"
#include "modes/repair/horizons.hpp"
#include "modes/repair/index_repair.hpp"
#include "modes/repair/log_end.hpp"

namespace pgpvac::repair {
namespace {

using catalog::Relation;
using check::Part;
using check::Table;

bool has_code(std::span<const workers::Finding> findings, ProblemCode code) {
  return std::ranges::count(findings, code, &workers::Finding::code) > 0;
}

// Whether it is a system catalog, or the TOAST table of one. The two statistics catalogs do not
// count, because ANALYZE makes their rows anew.
bool is_vital(const Part& heap) {
  constexpr Oid kPgStatistic{2619};
  constexpr Oid kPgStatisticExtData{3429};
  const Oid oid =
      heap.relation->kind == catalog::Kind::toast ? heap.relation->owner : heap.relation->oid;
  return oid < catalog::kFirstUserOid && oid != kPgStatistic && oid != kPgStatisticExtData;
}

class Repair {
 public:
  Repair(const cluster::Cluster& cluster, const check::Survey& survey, const Request& request,
         const workers::Runtime& runtime, commit::Session& session, workers::ProblemLog& problems,
         Result& result)
      : cluster_(cluster),
        plan_(survey.plan),
        found_(survey.result),
        request_(request),
        runtime_(runtime),
        session_(session),
        result_(result),
        batcher_(session, session.policy().workers),
        bench_{cluster, plan_, batcher_, problems, workers::Pacer(runtime.requests)} {}

  void carry_out() {
    workers::ProblemLog known;  // the survey has reported all that this second check finds
    check::PartCheck parts(cluster_, plan_, known, known);
    const auto then = [&](const Table& table, const check::HeapNotes& notes) {
      mend(table, notes);
    };
    result_.stopped =
        !check::check_tables(parts, damaged_tables(plan_), runtime_, then) || bench_.pacer.poll();
    // The catalogs count on the unlogged tables' pages, so a crash must no longer take those back.
    if (session_.has_unsynced_unlogged_pages()) session_.checkpoint();
    lower_horizons(bench_, ceilings_);
    batcher_.flush();
    if (!result_.stopped) mend_log_ends();
  }

 private:
  std::optional<std::string_view> why_not_discard(const Table& table) const {
    if (plan_.tally(table.heap).suspect) return check::kWhenDescriptionIsSuspect;
    if (!request_.discard_damaged) return "";
    if (named_.contains(table.heap.relation) || !is_vital(table.heap)) return std::nullopt;
    return "A system catalog's row may stand for a whole table, so it is given up only if the "
           "catalog is named with --table or --rel. Restoring from a backup is safer.";
  }

  std::optional<std::string_view> why_keep_hints() const {
    if (has_dependents_elsewhere_) {
      return "Rows outside the selection depend on these hints too. Restore the pg_xact segment, "
             "or repair the whole cluster.";
    }
    if (has_code(found_.mendable, ProblemCode::xid_status_unknown) &&
        cluster_.transactions.hinted().any_wiped() && !request_.discard_damaged) {
      return "These hints are the only sign that the commit log was wiped, so they stay while any "
             "row's status is unknown. Restore the pg_xact segment, or add --discard-damaged.";
    }
    return std::nullopt;
  }

  bool covers_cluster() const {
    return catalog::selects_whole_databases(request_.scope) &&
           catalog::selects_every_database(request_.scope.selection);
  }

  // Whether a file that this repair does not touch has rows whose fate only others' hints tell. In
  // a repair of the whole cluster such a file belongs to no table, or to a prepared transaction's.
  bool finds_dependents_elsewhere() const {
    if (covers_cluster() && cluster_.transactions.prepared().empty()) return false;
    std::set<std::string_view> covered;
    for (const Table& table : plan_.tables) covered.insert(table.heap.path);
    return std::ranges::any_of(cluster_.transactions.hinted().dependent_files(),
                               [&](const std::string& path) { return !covered.contains(path); });
  }

  void mend(const Table& table, const check::HeapNotes& notes) {
    const std::optional<HeapResult> heap =
        repair_heap(bench_, table, notes, {why_not_discard(table), why_keep_hints()},
                    lost_rows_.contains(table.toast()));
    if (!heap) return;
    if (!heap->killed.empty()) lost_rows_.insert(table.heap.relation);
    damage_left_ |= heap->damage_left;
    std::ranges::copy(heap->losses, std::back_inserter(result_.losses));
    note_ceiling(table, heap->oldest);
    TableReport& entry = entry_of(table);
    entry.pages_written = result_.pages_written[table.heap.number] = heap->pages_written;

    for (const Part& part : table.others) {
      if (part.fork == Fork::free_space_map) {
        check::check_free_space_map(cluster_, part, map_mender(bench_, part, part));
      } else if (part.holds_tids() && table.held_by == nullptr &&
                 (heap->pages_written > 0 || plan_.tally(part).mendable ||
                  plan_.tally(part).entries_past_end > 0)) {
        if (heap->lost_pages_left) {
          report_dangling(bench_, part, notes);
          continue;
        }
        const IndexResult swept =
            repair_index(bench_, part, notes, heap->killed, runtime_.allowance.memory_bytes());
        IndexReport& index =
            *std::ranges::find(entry.indexes, part.relation->oid.value, &IndexReport::oid);
        index.entries_removed = swept.entries_removed;
        index.pages_written = result_.pages_written[part.number] = swept.pages_written;
      }
    }
    batcher_.flush();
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
    return *std::ranges::find_if(result_.tables, [&](const TableReport& entry) {
      return entry.oid == table.heap.relation->oid.value &&
             entry.database == table.heap.database->name;
    });
  }

  // A page of zeros would hide from the server that something is lost, so it is written only when
  // no row depends on it.
  void mend_log_ends() {
    const bool mendable = !damage_left_ && saw_every_row();
    if (const std::optional<Damage> damage = cluster_.transactions.check_log_end()) {
      bench_.problems.add("", "", *damage, mendable);
      if (mendable) {
        session_.checkpoint();
        restore_log_end(cluster_, session_);
      }
    }
    for (const auto& missing : cluster_.transactions.check_multixact_ends(cluster_.directory)) {
      bench_.problems.add("", "", missing.damage, mendable);
      if (!mendable) continue;
      session_.checkpoint();
      extend_log(missing.log, missing.page, session_);
    }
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
           !has_code(found_.lasting, ProblemCode::catalog) &&
           std::ranges::none_of(cluster_.databases, has_other_method) &&
           std::ranges::none_of(plan_.tables, is_cut_short);
  }

  const cluster::Cluster& cluster_;
  const check::Plan& plan_;
  const check::Result& found_;
  const Request& request_;
  const workers::Runtime& runtime_;
  commit::Session& session_;
  Result& result_;
  commit::Batcher batcher_;
  Workbench bench_;
  bool has_dependents_elsewhere_ = finds_dependents_elsewhere();
  catalog::RelationSet named_ = catalog::named_tables(cluster_.databases, request_.scope.selection);
  bool damage_left_ = false;
  Ceilings ceilings_;
  std::set<const Relation*> lost_rows_;
};

}  // namespace

bool has_work(const check::Result& found, const Request& request) {
  if (found.stopped) return false;
  return request.discard_damaged ? !found.mendable.empty() : found.can_mend_without_loss;
}

void repair(const cluster::Cluster& cluster, const check::Survey& survey, const Request& request,
            const workers::Runtime& runtime, commit::Session& session,
            workers::ProblemLog& problems, Result& result) {
  Repair(cluster, survey, request, runtime, session, problems, result).carry_out();
}

}  // namespace pgpvac::repair
