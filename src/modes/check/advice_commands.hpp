// The commands that advice ends with, spelt so that they can be pasted. Each result is the last
// clause of a sentence, and its command is all that follows the first "run: ".
#pragma once

#include <set>
#include <string>

#include "cluster/cluster.hpp"

namespace pgpvac::check {

class Commands {
 public:
  explicit Commands(const cluster::Cluster& cluster);

  // For a relation of that database, quoted and with its schema.
  static std::string sql_name(const catalog::Database& database, const catalog::Relation& relation);

  // "start the server, and in database ... run: ...". If the database takes no connections, as
  // template0 does not, the SQL goes to the server in single-user mode instead.
  std::string run_sql(const catalog::Database& database, const std::string& sql) const;
  // "as the data directory's owner, run: ..."
  static std::string run_shell(const std::string& command);

  // These two are shell commands. A server in single-user mode opens any database, and this one
  // reads the catalogs without their indexes.
  std::string single_user(const catalog::Database& database, const std::string& sql) const;
  std::string tool(const std::string& flags) const;

  // A path beside the data directory that does not exist yet, quoted for the shell.
  std::string new_path(std::string_view suffix) const;

 private:
  std::string root_;
  std::string server_;  // the program, and the flags that name this cluster
  std::set<Oid> closed_databases_;
};

}  // namespace pgpvac::check
