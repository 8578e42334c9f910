#include "modes/vacuum/settings_by_database.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace pgpvac::vacuum {

SettingsByDatabase::SettingsByDatabase(const cluster::Cluster& cluster,
                                       workers::ProblemLog& problems)
    : cluster_(cluster), problems_(problems), configured_(read(cluster.configuration)) {
  const auto database = std::ranges::find_if(
      cluster.databases, [](const catalog::Database& each) { return !each.relations.empty(); });
  if (database == cluster.databases.end()) return;
  const catalog::DamageHandler on_damage = [this](const Damage& damage) { report(damage); };
  try {
    stored_ = {{cluster.directory, cluster.transactions, on_damage}, *database};
  } catch (const Damage& damage) {
    report(damage);
  }
}

const DatabaseSettings& SettingsByDatabase::of(Oid database) {
  const auto [entry, is_new] = by_database_.try_emplace(database, configured_);
  if (!is_new) return entry->second;
  datadir::Configuration accepted = cluster_.configuration;
  for (const auto& [name, value] : stored_.in(database)) {
    if (!name.starts_with("vacuum_")) continue;
    // The server passes over a value that it rejects, and applies the others.
    datadir::Configuration tried = accepted;
    tried.set(name, value, "");
    try {
      entry->second = read(tried);
      accepted = std::move(tried);
    } catch (const Error& error) {
      report({ProblemCode::catalog, error.failure().cause});
    }
  }
  return entry->second;
}

DatabaseSettings SettingsByDatabase::read(const datadir::Configuration& configuration) const {
  return {configuration, cluster_.version(), cluster_.transactions, cluster_.oldest().multi};
}

void SettingsByDatabase::report(const Damage& damage) const {
  problems_.add("", "pg_catalog.pg_db_role_setting",
                {damage.code(), fmt::format("settings are ignored: {}", damage.what()),
                 damage.offset(), damage.block()});
}

}  // namespace pgpvac::vacuum
