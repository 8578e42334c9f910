// What ALTER DATABASE ... SET and ALTER ROLE ... SET have stored in pg_db_role_setting.
#pragma once

#include "catalog/rows.hpp"

namespace pgpvac::catalog {

// The rows that apply to autovacuum, which runs as the bootstrap superuser: those for that role,
// and those for all roles.
class StoredSettings {
 public:
  StoredSettings() = default;
  // pg_db_role_setting is a shared catalog, so any database whose relations were read can locate
  // it. Throws Damage, unless the source's on_damage handler takes it.
  StoredSettings(const Source& source, const Database& any_database);

  // The settings that apply in a database. As in the server, one for the role overrides one for all
  // roles, and within each of those, one for the database overrides one for all databases. With an
  // invalid OID, only the settings for all databases count.
  NamedValues in(Oid database) const;

 private:
  std::map<std::pair<Oid, Oid>, NamedValues> rows_;  // by database and role; zero stands for all
};

}  // namespace pgpvac::catalog
