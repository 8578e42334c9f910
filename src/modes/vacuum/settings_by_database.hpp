// Each database's settings: the cluster's configuration, under what ALTER DATABASE and ALTER ROLE
// have stored for it.
#pragma once

#include "catalog/stored_settings.hpp"
#include "modes/vacuum/plan.hpp"

namespace pgpvac::vacuum {

// A value in the configuration that the server would reject is an Error. A stored value that is
// unreadable or invalid is only a problem, and the configuration then stands in for it.
class SettingsByDatabase {
 public:
  SettingsByDatabase(const cluster::Cluster& cluster, workers::ProblemLog& problems);

  // With an invalid OID, those that hold for all databases.
  const DatabaseSettings& of(Oid database);

 private:
  DatabaseSettings read(const datadir::Configuration& configuration) const;
  void report(const Damage& damage) const;

  const cluster::Cluster& cluster_;
  workers::ProblemLog& problems_;
  DatabaseSettings configured_;
  catalog::StoredSettings stored_;
  std::map<Oid, DatabaseSettings> by_database_;
};

}  // namespace pgpvac::vacuum
