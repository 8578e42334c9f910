#include "modes/check/advice_commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"
#include "datadir/postmaster_opts.hpp"
#include "format/catalog_row.hpp"

namespace pgpvac::check {
namespace {

using catalog::for_shell;

// The server's last command line knows where the program is, and where Debian keeps the settings.
// The path after -D is not enough, because those settings name the original in a copy.
std::string server_command(const datadir::DataDirectory& directory) {
  datadir::PostmasterOpts last;
  try {
    last = datadir::PostmasterOpts::load(directory.root());
  } catch (const Error&) {
    // The server never reads that file, and the command works without it on most machines.
  }
  // The first postgres on the PATH may be of another major, so that is the last choice.
  std::string program = "postgres";
  for (const std::string& path :
       {fmt::format("/usr/lib/postgresql/{}/bin/postgres", directory.version().name),
        last.binary}) {
    if (path.starts_with('/') && path.ends_with("/postgres") && ::access(path.c_str(), X_OK) == 0)
      program = path;
  }
  std::string command = fmt::format(
      "{0} --single -D {1} -c data_directory={1} -c ignore_system_indexes=on -c exit_on_error=on",
      for_shell(program), for_shell(directory.root()));
  if (const std::string file = last.setting("config_file");
      file.starts_with('/') && ::access(file.c_str(), R_OK) == 0)
    command += " -c config_file=" + for_shell(file);
  return command;
}

std::set<Oid> databases_without_connections(const cluster::Cluster& cluster) {
  std::set<Oid> closed;
  const catalog::Source source = cluster.lenient_source();
  try {
    catalog::scan_rows(source, catalog::locate_pg_database(source), [&](const HeapTuple& tuple) {
      const CatalogRow<pg_catalog::kDatabase> row(tuple, cluster.version());
      if (!row.flag("datallowconn")) closed.insert(row.oid());
    });
  } catch (const Damage&) {
    // Then no database is known, and no advice names one.
  }
  return closed;
}

}  // namespace

Commands::Commands(const cluster::Cluster& cluster)
    : root_(cluster.directory.root()),
      server_(server_command(cluster.directory)),
      closed_databases_(databases_without_connections(cluster)) {}

std::string Commands::sql_name(const catalog::Database& database,
                               const catalog::Relation& relation) {
  const catalog::Encoding encoding(database.encoding);
  return encoding.sql_identifier(relation.schema) + '.' + encoding.sql_identifier(relation.name);
}

std::string Commands::run_sql(const catalog::Database& database, const std::string& sql) const {
  if (closed_databases_.contains(database.oid)) return run_shell(single_user(database, sql));
  return fmt::format("start the server, and in database {} run: {}", sql_identifier(database.name),
                     sql);
}

std::string Commands::run_shell(const std::string& command) {
  return "as the data directory's owner, run: " + command;
}

// Some shells' echo takes a backslash for an escape.
std::string Commands::single_user(const catalog::Database& database, const std::string& sql) const {
  return fmt::format("{} {} | {} {}{}",
                     sql.find('\\') == std::string::npos ? "echo" : "printf '%s\\n'",
                     for_shell(sql), server_, database.name.starts_with('-') ? "-- " : "",
                     for_shell(database.name));
}

std::string Commands::tool(const std::string& flags) const {
  return fmt::format("pgpvac-offline {} {}", for_shell(root_), flags);
}

std::string Commands::new_path(std::string_view suffix) const {
  std::string path = fmt::format("{}.{}", root_, suffix);
  try {
    for (unsigned number = 2; path_exists(path); ++number)
      path = fmt::format("{}.{}.{}", root_, number, suffix);
  } catch (const Error&) {
    // The command will say what is wrong with that folder.
  }
  return for_shell(path);
}

}  // namespace pgpvac::check
