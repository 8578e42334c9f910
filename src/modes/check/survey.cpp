#include "modes/check/survey.hpp"

#include <fmt/core.h>

#include "catalog/encoding.hpp"
#include "cluster/catalogs.hpp"
#include "modes/check/advice.hpp"
#include "modes/check/findings.hpp"
#include "modes/check/horizons.hpp"
#include "modes/check/passes.hpp"
#include "modes/check/unindexed_rows.hpp"

namespace pgpvac::check {
namespace {

// One reading of the catalogs and the tables.
struct Search {
  Plan plan{{}, workers::SharedArray<PartTally>(0)};
  workers::ProblemLog lasting;
  workers::ProblemLog mendable;
  bool can_mend_outside_tables = false;
  bool met_log_gap = false;  // the commit log has lost some row's transaction
  bool stopped = false;
};

Search search(cluster::Cluster& cluster, const catalog::Scope& scope,
              const workers::Runtime& runtime, Extent extent) {
  Search found;
  found.met_log_gap = read_what_remains_of_catalogs(cluster, scope.selection, found.lasting);
  if (const auto damage = cluster.transactions.check_log_end()) found.mendable.add("", "", *damage);
  for (const auto& missing : cluster.transactions.check_multixact_ends(cluster.directory))
    found.mendable.add("", "", missing.damage);
  for (const catalog::Database& database : cluster.databases) {
    if (const auto damage = check_database_horizons(cluster, database))
      found.mendable.add(database.name, "", *damage);
  }
  found.can_mend_outside_tables = !found.mendable.empty();
  if (cluster.databases.empty()) return found;

  found.plan = make_plan(cluster, scope, found.lasting);
  std::vector<const Table*> tables;
  for (const Table& table : found.plan.tables) tables.push_back(&table);
  PartCheck parts(cluster, found.plan, found.lasting, found.mendable, extent);
  found.stopped = !check_tables(parts, tables, runtime);
  for (const Table* table : tables) found.met_log_gap |= found.plan.tally(table->heap).log_gap;
  return found;
}

bool can_mend_table_without_loss(const Plan& plan) {
  const auto can = [&](const Part& part) { return plan.tally(part).without_loss.load(); };
  return std::ranges::any_of(plan.tables, [&](const Table& table) {
    return can(table.heap) || std::ranges::any_of(table.others, can);
  });
}

// What is no damage, or may be none, and is still worth knowing.
std::vector<std::string> notes_on(const cluster::Cluster& cluster, const Plan& plan) {
  std::vector<std::string> notes;
  std::vector<const Part*> without_map;
  for (const Table& table : plan.tables) {
    if (plan.tally(table.heap).lacks_map) without_map.push_back(&table.heap);
    if (plan.tally(table.heap).doubtful_zeros) {
      notes.push_back(fmt::format(
          "{}.{} has pages of zeros that its free space map takes for used. A crash during an "
          "insert can leave those, but so can lost rows, and the table has no index that would "
          "tell.",
          table.heap.database->name, table.heap.relation->qualified_name()));
    }
    for (const Part& part : table.others) {
      const catalog::Relation& index = *part.relation;
      const std::string obstacle = index::obstacle_in(index.handler, index.description);
      if (!part.is_index() || obstacle.empty()) continue;
      notes.push_back(fmt::format("The entries and links of {}.{} were not checked, as {}.",
                                  part.database->name, index.qualified_name(), obstacle));
    }
    if (table.held_by == nullptr || table.heap.relation->indexes.empty()) continue;
    notes.push_back(fmt::format(
        "The index entries of {}.{} were not compared with its rows, because prepared transaction "
        "\"{}\" holds the table and may have moved it.",
        table.heap.database->name, table.heap.relation->qualified_name(),
        catalog::Encoding(table.heap.database->encoding).to_utf8(table.held_by->name)));
  }
  if (without_map.empty() || cluster.unreplayed_from) return notes;
  const Part& first = *without_map.front();
  notes.push_back(fmt::format(
      "{}.{}{} no visibility map, as after some upgrades. That does no harm, and the next vacuum "
      "makes one.",
      first.database->name, first.relation->qualified_name(),
      without_map.size() == 1 ? " has" : fmt::format(" and {} more have", without_map.size() - 1)));
  return notes;
}

}  // namespace

Survey survey(cluster::Cluster& cluster, const catalog::Scope& scope, Blame blame,
              const workers::Runtime& runtime, Extent extent) {
  std::optional<Search> found = search(cluster, scope, runtime, extent);
  // Hints on other rows may tell what the commit log has lost, so they are gathered and all is read
  // again. Before recovery that proves nothing, as the commit log then lags behind the hints.
  if (!found->stopped && found->met_log_gap && !cluster.unreplayed_from) {
    found.reset();
    cluster.transactions.learn_from_hints();
    found = search(cluster, scope, runtime, extent);
  }
  const Plan& plan = found->plan;
  if (blame == Blame::description) suspect_descriptions(plan, found->lasting);

  Result result{
      .tables = table_reports(cluster, plan),
      .ages = cluster.ages(cluster.control().checkpoint()),
      .lasting = found->lasting.findings(),
      .mendable = found->mendable.findings(),
      .notes = notes_on(cluster, plan),
      .can_mend_without_loss = found->can_mend_outside_tables || can_mend_table_without_loss(plan),
      .stopped = found->stopped};
  if (extent.unindexed_rows) {
    if (auto note = note_on_uncompared_indexes(cluster, plan)) result.notes.push_back(*note);
  }
  advise_on_catalogs(cluster, result.lasting);
  return {std::move(found->plan), std::move(result)};
}

}  // namespace pgpvac::check
