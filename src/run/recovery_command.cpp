#include "run/recovery_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datadir/lock_file.hpp"
#include "datadir/pending_wal.hpp"
#include "datadir/postmaster_opts.hpp"
#include "datadir/standby.hpp"
#include "run/protection.hpp"

namespace pgpvac {
namespace {

using datadir::Configuration;
using datadir::DataDirectory;

// run_program() starts the server in /, where a relative path would mean something else.
std::string absolute(const std::string& path) {
  return std::filesystem::absolute(path);
}

// The major that the program reports; empty if it is not a postgres or cannot be run.
std::string major_of(const std::string& program) {
  try {
    return std::string(
        major_name_in(line_after(run_program({program, "-V"}).output, "(PostgreSQL) ")));
  } catch (const Error&) {
    return "";
  }
}

std::string program_in_bindir(const std::string& bindir, std::string_view major) {
  std::string program = absolute(bindir + "/postgres");
  const std::string found = major_of(program);
  if (found == major) return program;
  throw Error(
      found.empty()
          ? "--pg-bindir holds no postgres that the data directory's owner can run"
          : fmt::format("--pg-bindir holds PostgreSQL {}, but this cluster is of {}", found, major),
      bindir, fmt::format("Give the folder of PostgreSQL {}'s programs.", major));
}

std::string find_program(const DataDirectory& directory) {
  const std::string_view major = directory.version().name;
  std::vector<std::string> paths{datadir::PostmasterOpts::load(directory.root()).binary};
  const char* search_path = std::getenv("PATH");
  for (std::string_view rest = search_path != nullptr ? search_path : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    paths.push_back(fmt::format("{}/postgres", folder));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  paths.push_back(fmt::format("/usr/lib/postgresql/{}/bin/postgres", major));
  paths.push_back(fmt::format("/usr/pgsql-{}/bin/postgres", major));
  paths.emplace_back("/usr/local/pgsql/bin/postgres");
  for (const std::string& path : paths) {
    if (path.starts_with('/') && path.ends_with("/postgres") && major_of(path) == major)
      return path;
  }
  throw Error(fmt::format("found no postgres program of version {} to finish recovery with", major),
              "", "Install it, and give its folder with --pg-bindir.");
}

// A base backup lacks the settings of the server's command line, and that of a Debian cluster has
// no configuration at all. The server's defaults would drop the commit timestamps, reject logical
// slots, and remove WAL that the archive or a standby needs.
ServerSettings stand_in_for_configuration(const DataDirectory& directory,
                                          const Configuration& configuration) {
  const ControlFile& control = directory.control();
  const auto on = [](bool holds) { return holds ? "on" : "off"; };
  const char* above_minimal = control.wal_level() == WalLevel::logical ? "logical" : "replica";
  ServerSettings settings{
      {"wal_level", control.wal_level() == WalLevel::minimal ? "minimal" : above_minimal},
      {"wal_log_hints", on(control.logs_hints())},
      {"track_commit_timestamp", on(control.tracks_commit_timestamps())},
      {"archive_mode", on(archives_wal(directory, configuration))}};
  settings.insert(directory.version().has_wal_keep_size()
                      ? std::pair{"wal_keep_size", "1024TB"}
                      : std::pair{"wal_keep_segments", "1000000000"});
  // Recovery panics at a folder in pg_tblspc without this. Old minor releases lack the setting.
  for (const std::string& name : list_directory(directory.path("pg_tblspc"))) {
    if (std::filesystem::is_directory(
            std::filesystem::symlink_status(directory.path("pg_tblspc/" + name))))
      settings["allow_in_place_tablespaces"] = "on";
  }
  for (const StandbyLimit& limit : control.standby_limits())
    settings[limit.name] = std::to_string(limit.value);
  std::erase_if(settings, [&](const auto& setting) { return configuration.text(setting.first); });
  return settings;
}

// Recovery fails unless every replication slot and origin finds room. pg_control does not record
// how many the server allowed, so the limits are set above what the files and the WAL can hold.
ServerSettings room_for_replication(const DataDirectory& directory,
                                    const Configuration& configuration) {
  constexpr std::uint64_t kMadeSinceCheckpoint = 1024;
  constexpr std::uint64_t kOriginBytes = 16;  // ReplicationStateOnDisk, origin.c
  constexpr std::int64_t kMost = 0x3FFFF;     // MAX_BACKENDS, procnumber.h
  const std::uint64_t in_files =
      list_directory(directory.path("pg_replslot")).size() +
      file_size(directory.path("pg_logical/replorigin_checkpoint")).value_or(0) / kOriginBytes;
  const auto needed =
      static_cast<std::int64_t>(std::min<std::uint64_t>(in_files + kMadeSinceCheckpoint, kMost));
  ServerSettings settings;
  const auto raise = [&](const char* name) {
    settings[name] =
        std::to_string(std::max(needed, configuration.integer(name, 0, kMost).value_or(0)));
  };
  raise("max_replication_slots");
  if (directory.version().limits_origins_apart()) raise("max_active_replication_origins");
  return settings;
}

// A promotion asks the archive for history files, so that it takes an unused timeline, and for
// nothing else. It must not follow a timeline that it learns of in this way: it has none of that
// timeline's WAL, and would drop its own from the point where the two part.
ServerSettings promotion_settings(const DataDirectory& directory,
                                  const Configuration& configuration) {
  const Configuration own = datadir::recovery_settings_of(directory, configuration);
  const bool follows_by_default = directory.version().has_signal_files();
  ServerSettings settings{{"restore_command", "false"}};
  if (std::string command = own.text("restore_command").value_or(""); !command.empty()) {
    // The server gives up if the command cannot be run, as on a machine that lacks its program. A
    // cluster that archives nothing need not ask, so for it any failure means "no such file".
    if (!archives_wal(directory, configuration)) command = fmt::format("({}\n) || exit 1", command);
    settings["restore_command"] = "case %f in *.history) ;; *) exit 1 ;; esac; " + command;
  }
  std::string timeline =
      own.text("recovery_target_timeline").value_or(follows_by_default ? "latest" : "current");
  if (timeline == "latest") {
    const std::optional<std::uint32_t> later = datadir::later_timeline_in_pg_wal(directory);
    timeline = later ? std::to_string(*later) : "current";
  }
  // An older major has no word for its default.
  if (follows_by_default || timeline != "current") settings["recovery_target_timeline"] = timeline;
  return settings;
}

// archive_mode stays as it is: nothing is sent, but WAL is kept and marked for the archiver, so
// that the archive gets no hole and learns of a new timeline once the server runs again.
ServerSettings recovery_settings(const Options& options, const DataDirectory& directory,
                                 const Configuration& configuration, bool promotes) {
  const std::int64_t prepared = std::max<std::int64_t>(
      directory.control().max_prepared_transactions(),
      configuration.integer("max_prepared_transactions", 0, INT_MAX).value_or(0));
  ServerSettings settings{
      // In a copy, the configuration may still name the original's data directory.
      {"data_directory", directory.root()},
      {"config_file", configuration.file().empty() ? "/dev/null" : absolute(configuration.file())},
      {"fsync", options.sync ? "on" : "off"},
      {"max_prepared_transactions", std::to_string(prepared)},
      {"port", std::to_string(datadir::LockFile::kPortOfRecovery)},
      {"hot_standby", "off"},
      // This machine may be smaller than the server's.
      {"shared_buffers", "512MB"},
      {"huge_pages", "off"},
      {"lc_messages", "C"},
      {"log_destination", "stderr"},
      {"log_min_messages", "warning"},
      {"log_error_verbosity", "default"},
      {"log_line_prefix", ""}};
  for (const char* name :
       {"shared_preload_libraries", "session_preload_libraries", "local_preload_libraries"}) {
    settings[name] = "";
  }
  if (directory.version().has_wal_consistency_checking()) settings["wal_consistency_checking"] = "";
  // Recovery empties this folder. On Debian it lies in /run, where it may belong to the cluster
  // that this one was copied from, or be gone after a reboot.
  if (configuration.text("stats_temp_directory")) settings["stats_temp_directory"] = "pg_stat_tmp";
  // A container may forbid io_uring.
  if (directory.version().has_io_method()) settings["io_method"] = "sync";
  // Each merge adds only what is not set yet.
  if (directory.version().has_signal_files()) {
    if (promotes) settings.merge(promotion_settings(directory, configuration));
    settings.merge(ServerSettings{{"restore_command", "false"},
                                  {"recovery_min_apply_delay", "0"},
                                  {"archive_cleanup_command", ""},
                                  {"recovery_end_command", ""}});
  }
  settings.merge(room_for_replication(directory, configuration));
  settings.merge(datadir::PostmasterOpts::load(directory.root()).settings);
  if (configuration.file().empty() || !path_exists(directory.path("postmaster.opts")))
    settings.merge(stand_in_for_configuration(directory, configuration));
  return settings;
}

// Whether recovery met a WAL record of an extension that is not loaded. The server has neither an
// exit status nor a SQLSTATE for this, so its message, which lc_messages keeps in English, is the
// only sign.
bool lacks_resource_manager(const ProgramResult& result) {
  return reason_in(result).find("resource manager") != std::string::npos;
}

}  // namespace

RecoveryCommand::RecoveryCommand(const Options& options, const DataDirectory& directory,
                                 const Configuration& configuration, bool promotes)
    : program_(options.pg_bindir.empty()
                   ? find_program(directory)
                   : program_in_bindir(options.pg_bindir, directory.version().name)),
      root_(directory.root()),
      libraries_(configuration.text("shared_preload_libraries").value_or("")),
      settings_(recovery_settings(options, directory, configuration, promotes)) {
  if (promotes) file_settings_ = promotion_settings(directory, configuration);
  const ProgramResult check = run_program(command_line({"-C", "port"}, settings_));
  if (check.succeeded) return;
  log::debug(check.output);
  const std::string complaint = line_after(check.output, "LOG:  ");
  throw Error(fmt::format("postgres rejects the configuration: {}",
                          complaint.empty() ? reason_in(check) : printable(complaint)),
              configuration.file(), "Correct it, or give another with --config-file.");
}

std::vector<std::string> RecoveryCommand::command_line(std::vector<std::string> mode,
                                                       const ServerSettings& settings) const {
  mode.insert(mode.begin(), program_);
  mode.insert(mode.end(), {"-D", root_});
  for (const auto& [name, value] : settings)
    mode.insert(mode.end(), {"-c", fmt::format("{}={}", name, value)});
  return mode;
}

ProgramResult RecoveryCommand::run(int tool_lock, const std::function<bool()>& should_kill) const {
  const auto run_with = [&](const ServerSettings& settings) {
    std::vector<std::string> command = command_line({"--single"}, settings);
    command.emplace_back("template1");
    return run_program(command, tool_lock, should_kill);
  };
  ProgramResult result = run_with(settings_);
  // The preloaded libraries may not be installed here, so they are loaded only if a record needs
  // one.
  if (libraries_.empty() || !lacks_resource_manager(result)) return result;
  ServerSettings with_libraries = settings_;
  with_libraries["shared_preload_libraries"] = libraries_;
  return run_with(with_libraries);
}

std::string line_after(const std::string& output, std::string_view words) {
  const std::size_t found = output.find(words);
  if (found == std::string::npos) return "";
  const std::size_t start = found + words.size();
  return output.substr(start, output.find('\n', start) - start);
}

std::string reason_in(const ProgramResult& result) {
  for (const char* level : {"FATAL:  ", "PANIC:  "}) {
    if (const std::string line = line_after(result.output, level); !line.empty())
      return printable(line);
  }
  if (result.fatal_signal != 0)
    return fmt::format("it was ended by signal {}", result.fatal_signal);
  return "it ended without a reason";
}

}  // namespace pgpvac
