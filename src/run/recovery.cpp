#include "run/recovery.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/subprocess.hpp"
#include "commit/local_disk.hpp"
#include "datadir/postmaster_opts.hpp"
#include "datadir/server_lock.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;
using Settings = std::map<std::string, std::string, std::less<>>;

std::vector<std::string> candidate_programs(const Options& options,
                                            const DataDirectory& directory) {
  if (!options.pg_bindir.empty()) return {canonical_path(options.pg_bindir) + "/postgres"};
  std::vector<std::string> paths{datadir::PostmasterOpts::load(directory.root()).binary};
  const char* search_path = std::getenv("PATH");
  for (std::string_view rest = search_path != nullptr ? search_path : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    paths.push_back(fmt::format("{}/postgres", folder));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  paths.push_back(fmt::format("/usr/lib/postgresql/{}/bin/postgres", directory.version().major));
  paths.push_back(fmt::format("/usr/pgsql-{}/bin/postgres", directory.version().major));
  paths.emplace_back("/usr/local/pgsql/bin/postgres");
  return paths;
}

std::string find_server_program(const Options& options, const DataDirectory& directory) {
  const int major = directory.version().major;
  for (const std::string& path : candidate_programs(options, directory)) {
    if (!path.starts_with('/') || !path.ends_with("/postgres") || ::access(path.c_str(), X_OK) != 0)
      continue;
    if (run_program({path, "-V"}).output.find(fmt::format("(PostgreSQL) {}.", major)) !=
        std::string::npos)
      return path;
  }
  throw Error(fmt::format("found no postgres program of version {} to finish recovery with", major),
              options.pg_bindir, "Install it, and give its folder with --pg-bindir.");
}

// archive_mode stays as it is: nothing is sent, but WAL is kept and marked for the archiver, so
// that the archive gets no hole and learns of a new timeline once the server runs again.
Settings recovery_settings(const Options& options, const DataDirectory& directory,
                           const datadir::Configuration& configuration) {
  const std::int64_t prepared = std::max<std::int64_t>(
      directory.control().max_prepared_transactions(),
      configuration.integer("max_prepared_transactions", 0, INT_MAX).value_or(0));
  Settings settings{
      // A copy's configuration may name the original.
      {"data_directory", directory.root()},
      {"config_file", configuration.file().empty() ? "/dev/null" : configuration.file()},
      {"fsync", options.sync ? "on" : "off"},
      {"max_prepared_transactions", std::to_string(prepared)},
      {"hot_standby", "off"},
      {"restore_command", "false"},
      {"recovery_min_apply_delay", "0"},
      // This machine may be smaller than the server's, and have less installed.
      {"shared_buffers", "512MB"},
      {"huge_pages", "off"},
      {"lc_messages", "C"},
      {"log_destination", "stderr"},
      {"log_line_prefix", ""}};
  for (const char* name :
       {"recovery_target", "recovery_target_name", "recovery_target_time", "recovery_target_xid",
        "recovery_target_lsn", "archive_cleanup_command", "recovery_end_command",
        "shared_preload_libraries", "session_preload_libraries", "local_preload_libraries"}) {
    settings[name] = "";
  }
  settings.merge(datadir::PostmasterOpts::load(directory.root()).settings);  // where not set above
  return settings;
}

// Returns what the server printed.
std::string run_server(const std::string& program, const DataDirectory& directory,
                       const Settings& settings) {
  std::vector<std::string> command{program, "--single", "-D", directory.root()};
  for (const auto& [name, value] : settings)
    command.insert(command.end(), {"-c", name + "=" + value});
  command.emplace_back("template1");
  return run_program(command).output;
}

std::string reason_in(const std::string& output) {
  const std::size_t start = std::min(output.find("FATAL:"), output.find("PANIC:"));
  if (start == std::string::npos) return "it ended without a reason";
  return output.substr(start, output.find('\n', start) - start);
}

void require_recoverable(const RunContext& context, const DataDirectory& directory) {
  if (::geteuid() == 0) {
    throw Error("the data directory belongs to root, and postgres does not run as root",
                directory.root(), "Give it to the server's account with chown -R.");
  }
  const std::string map = directory.path("tablespace_map");
  if (file_size(map) > 0U && !context.options.follow_links) {
    throw Error(
        "recovery would link this backup to the tablespaces that tablespace_map names, which may "
        "be the original's",
        map, "Make the file name this backup's own folders, and add --follow-links.");
  }
}

}  // namespace

void let_server_recover(RunContext& context, const DataDirectory& directory,
                        const datadir::Configuration& configuration, bool is_standby) {
  require_recoverable(context, directory);
  const std::string program = find_server_program(context.options, directory);
  Settings settings = recovery_settings(context.options, directory, configuration);
  log::info(fmt::format("{} with {}; this cannot be undone",
                        is_standby ? "promoting" : "recovering", program));

  context.has_written = true;
  commit::LocalDisk disk(datadir::file_mode(directory.root()), context.options.sync);
  disk.remove(directory.path("postmaster.pid"));  // a copy's names the original's server
  // With this file a server replays what there is, and then starts a new timeline.
  const std::string recovery_signal = directory.path("recovery.signal");
  const std::string standby_signal = directory.path("standby.signal");
  const bool was_following = path_exists(standby_signal);
  if (was_following) disk.rename(standby_signal, recovery_signal);
  if (is_standby) disk.write_at(recovery_signal, 0, {});

  std::string output = run_server(program, directory, settings);
  const std::optional<std::string> libraries = configuration.text("shared_preload_libraries");
  if (libraries && reason_in(output).find("resource manager") != std::string::npos) {
    settings["shared_preload_libraries"] = *libraries;
    output = run_server(program, directory, settings);
  }
  log::debug(output);

  // Its exit code also covers the session after recovery, which does not matter.
  const DataDirectory recovered(directory.root());
  if (recovered.control().state() != ClusterState::shut_down || path_exists(recovery_signal)) {
    if (was_following && path_exists(recovery_signal)) disk.rename(recovery_signal, standby_signal);
    throw Error(fmt::format("the server could not finish recovery: {}", reason_in(output)),
                directory.root(),
                "-v shows all that it printed. If it lacks WAL that only the archive has, start "
                "the server as "
                "usual, let it recover, and stop it. --check works without recovery.");
  }
  context.report.notes.push_back(
      is_standby
          ? fmt::format("The standby is now a primary on timeline {}. This cannot be undone.",
                        recovered.control().checkpoint().timeline)
          : "The server finished its recovery first, which empties unlogged tables. This cannot be "
            "undone.");
}

}  // namespace pgpvac
