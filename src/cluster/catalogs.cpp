#include "cluster/catalogs.hpp"

#include <fmt/core.h>

#include "cluster/extension_indexes.hpp"

namespace pgpvac::cluster {
namespace {

constexpr std::string_view kSkipped = "the database is skipped: ";

// `effect` says what the damage means for the run.
Damage as_catalog_damage(std::string_view effect, const Damage& damage) {
  return {ProblemCode::catalog, fmt::format("{}{}", effect, damage.what()), damage.offset(),
          damage.block()};
}

}  // namespace

void read_catalogs(Cluster& cluster, const Selection& selection, workers::ProblemLog& problems) {
  cluster.databases = catalog::read_selected_databases(
      cluster.source(), selection, [&](const catalog::Database& database, const Damage& damage) {
        problems.add(database.name, "", as_catalog_damage(kSkipped, damage));
      });
  identify_extension_indexes(cluster, cluster.source());
}

bool read_what_remains_of_catalogs(Cluster& cluster, const Selection& selection,
                                   workers::ProblemLog& problems) {
  // Before recovery, catalog rows may name transactions that pg_control does not know yet.
  std::optional<mvcc::Transactions> ahead;
  if (cluster.unreplayed_from)
    ahead.emplace(cluster.directory, 0, [](const Damage&) {}).look_past_checkpoint();
  mvcc::Transactions& transactions = ahead ? *ahead : cluster.transactions;

  bool met_log_gap = false;
  const auto note = [&](const Damage& damage) {
    met_log_gap |= damage.code() == ProblemCode::xid_status_unknown;
  };
  const auto report = [&](std::string_view database, std::string_view effect,
                          const Damage& damage) {
    note(damage);
    problems.add(database, "", as_catalog_damage(effect, damage));
  };

  cluster.databases.clear();
  try {
    // Tried first by itself, because read_selected_databases() would make this an Error.
    catalog::read_databases({cluster.directory, transactions, note});
  } catch (const Damage& damage) {
    report("", "no database can be checked: ", damage);
    return met_log_gap;
  }
  cluster.databases = catalog::read_selected_databases(
      {cluster.directory, transactions, [&](const Damage& damage) { report("", "", damage); }},
      selection, [&](const catalog::Database& database, const Damage& damage) {
        report(database.name, kSkipped, damage);
      });
  identify_extension_indexes(cluster, {cluster.directory, transactions});
  return met_log_gap;
}

}  // namespace pgpvac::cluster
