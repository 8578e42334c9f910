#include "run/survey.hpp"

#include <fmt/core.h>

#include "catalog/encoding.hpp"
#include "run/opening.hpp"

namespace pgpvac {

Survey::Survey(RunContext& context, const datadir::DataDirectory& directory,
               mvcc::Transactions& transactions, std::optional<Lsn> unreplayed_from)
    : context_(context), subject_{directory, transactions, databases_, unreplayed_from} {
  transactions.while_searching([&requests = context.requests] { requests.throw_if_stopping(); });
  search();
  // Rows that were given up for unknown may be settled by the hints on others.
  if (finished_ && met_log_gap()) {
    transactions.learn_from_hints();
    search();
  }
  const bool overruled = context.options.discard_damaged && context.options.force;
  if (!overruled) check::suspect_descriptions(plan_, lasting_);
}

void Survey::report() {
  Report& report = context_.report;
  report.ages = unchanged_ages(subject_.directory);
  report.tables = check::table_reports(subject_, plan_);
  report.problems = lasting();
  if (!finished_) report.outcome = Outcome::stopped;
  add_notes();
}

void Survey::add_notes() const {
  std::vector<std::string>& notes = context_.report.notes;
  std::vector<const check::Part*> without_map;
  for (const check::Table& table : plan_.tables) {
    if (plan_.tally(table.heap).lacks_map) without_map.push_back(&table.heap);
    if (plan_.tally(table.heap).doubtful_zeros) {
      notes.push_back(fmt::format(
          "{}.{} has pages of zeros that its free space map takes for used. A crash during an "
          "insert can leave those, but so can lost rows, and the table has no index that would "
          "tell.",
          table.heap.database->name, table.heap.relation->qualified_name()));
    }
    if (table.held_by == nullptr || table.heap.relation->indexes.empty()) continue;
    notes.push_back(fmt::format(
        "The index entries of {}.{} were not compared with its rows, because prepared transaction "
        "\"{}\" holds the table and may have moved it.",
        table.heap.database->name, table.heap.relation->qualified_name(),
        catalog::Encoding(table.heap.database->encoding).to_utf8(table.held_by->name)));
  }
  if (without_map.empty() || subject_.unreplayed_from) return;
  const check::Part& first = *without_map.front();
  notes.push_back(fmt::format(
      "{}.{}{} no visibility map, as after some upgrades. That does no harm, and the next vacuum "
      "makes one.",
      first.database->name, first.relation->qualified_name(),
      without_map.size() == 1 ? " has" : fmt::format(" and {} more have", without_map.size() - 1)));
}

check::Run Survey::run(workers::ProblemLog& lasting, workers::ProblemLog& mendable) const {
  return {subject_,          plan_,
          context_.options,  context_.report.jobs,
          context_.requests, context_.on_progress,
          lasting,           mendable};
}

bool Survey::can_mend_without_loss() const {
  const auto can = [&](const check::Part& part) { return plan_.tally(part).without_loss.load(); };
  return cluster_is_mendable_ || std::ranges::any_of(plan_.tables, [&](const check::Table& table) {
           return can(table.heap) || std::ranges::any_of(table.others, can);
         });
}

void Survey::search() {
  lasting_ = {};
  mendable_ = {};
  plan_.tables.clear();
  read_catalogs();
  if (const auto damage = subject_.transactions.check_log_end()) mendable_.add("", "", *damage);
  for (const catalog::Database& database : databases_) {
    if (const auto damage = check::check_database_horizons(subject_, database))
      mendable_.add(database.name, "", *damage);
  }
  cluster_is_mendable_ = !mendable().empty();
  if (databases_.empty()) return;
  plan_ = check::make_plan(subject_, context_.options, lasting_);
  finished_ = check::check_all(run(lasting_, mendable_));
}

void Survey::read_catalogs() {
  if (!subject_.unreplayed_from) return read_catalogs(subject_.transactions);
  mvcc::Transactions ahead(subject_.directory, 0, [](const Damage&) {});
  ahead.look_past_checkpoint();
  read_catalogs(ahead);
}

// Whatever of them can be read.
void Survey::read_catalogs(mvcc::Transactions& transactions) {
  const auto report = [&](const std::string& database, const char* effect, const Damage& damage) {
    catalogs_met_log_gap_ |= damage.code() == ProblemCode::xid_status_unknown;
    lasting_.add(database, "",
                 {ProblemCode::catalog, fmt::format("{}{}", effect, damage.what()), damage.offset(),
                  damage.block()});
  };
  databases_.clear();
  try {
    catalog::read_databases({subject_.directory, transactions, [&](const Damage& damage) {
                               catalogs_met_log_gap_ |=
                                   damage.code() == ProblemCode::xid_status_unknown;
                             }});
  } catch (const Damage& damage) {
    return report("", "no database can be checked: ", damage);
  }
  databases_ = catalog::read_selected_databases(
      {subject_.directory, transactions, [&](const Damage& damage) { report("", "", damage); }},
      context_.options.selection, [&](const catalog::Database& database, const Damage& damage) {
        report(database.name, "the database is skipped: ", damage);
      });
  note_selection(context_, databases_);
}

// Before recovery, the commit log lags behind the hints anyway.
bool Survey::met_log_gap() const {
  if (subject_.unreplayed_from) return false;
  return catalogs_met_log_gap_ || std::ranges::any_of(plan_.tables, [&](const check::Table& table) {
           return plan_.tally(table.heap).log_gap.load();
         });
}

}  // namespace pgpvac
