// What ALTER DATABASE ... SET and ALTER ROLE ... SET have stored in pg_db_role_setting.
#pragma once

#include "catalog/rows.hpp"

namespace pgpvac::catalog {

// The rows that apply to autovacuum, which runs as the bootstrap superuser: those for that role,
// and those for all roles.
class StoredSettings {
 public:
  StoredSettings() = default;
  // The catalog is shared, so any database whose relations were read will do to find it. Throws
  // Damage, apart from what the source's handler takes.
  StoredSettings(const Source& source, const Database& any_database);

  // The values by name. The role's come before those for all roles, and then the database's before
  // those for all databases. With an invalid OID, it gives only those for all databases.
  NamedValues in(Oid database) const;

 private:
  std::map<std::pair<Oid, Oid>, NamedValues> rows_;  // by database and role; zero stands for all
};

}  // namespace pgpvac::catalog
