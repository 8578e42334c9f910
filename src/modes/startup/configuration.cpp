// The configuration files: whether they are there, and can be read.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "datadir/client_rules.hpp"
#include "datadir/file_status.hpp"
#include "datadir/postmaster_opts.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {
namespace {

constexpr std::size_t kMostConfigurationBytes = std::size_t{64} << 20;
constexpr std::array kWalLevels = {"minimal", "replica", "logical"};

// A crash can leave a file that was just written with its length, and zeros for its contents.
bool is_zeroed(const std::string& path) {
  const auto bytes = read_file(path, kMostConfigurationBytes);
  return bytes && !bytes->empty() && all_zero(*bytes);
}

void add_replacement(Examination& exam, const std::string& name, std::string_view fault,
                     std::string_view text, std::string_view holding) {
  exam.add(
      {.code = ProblemCode::configuration,
       .message = fmt::format("{} {}", name, fault),
       .advice =
           fmt::format("Restore it from a backup. Otherwise --repair writes one {}.", holding),
       .cure = Cure::lossless,
       .bars = name == "pg_hba.conf" ? Bars::nothing : Bars::writing,
       .changes = {replacement(name, text_bytes(text))},
       .aftermath = fmt::format("{} is a new one, {}. Add what else it held.", name, holding)});
}

std::string settings_of(const ControlFile& control) {
  std::string text =
      "# Made by pgpvac-offline --repair, from the settings that pg_control records.\n";
  for (const StandbyLimit& limit : control.standby_limits())
    text += fmt::format("{} = {}\n", limit.name, limit.value);
  const auto level = std::min(static_cast<std::size_t>(control.wal_level()), kWalLevels.size() - 1);
  return text + fmt::format("wal_level = {}\nwal_log_hints = {}\ntrack_commit_timestamp = {}\n",
                            kWalLevels.at(level), control.logs_hints(),
                            control.tracks_commit_timestamps());
}

// Whether the server takes its configuration from the data directory, and not from a folder that
// this machine may lack, as Debian's does.
bool is_configured_inside(const Examination& exam) {
  const auto last_start = datadir::PostmasterOpts::load(exam.directory.root());
  if (!last_start.setting("config_file").empty() || exam.configuration.text("data_directory"))
    return false;
  return exam.exists("pg_hba.conf") || exam.exists("pg_ident.conf") ||
         datadir::is_same_file(last_start.directory, exam.directory.root());
}

// Returns whether there is a configuration to go on with.
bool load_configuration(Examination& exam, const std::string& config_file) {
  const auto replace_main = [&](std::string_view fault) {
    add_replacement(exam, "postgresql.conf", fault, settings_of(exam.directory.control()),
                    "with the few settings that pg_control records");
  };
  const std::size_t flaws_before = exam.found.flaws.size();
  if (config_file.empty() && is_zeroed(exam.directory.path("postgresql.conf")))
    replace_main("is all zero");
  if (is_zeroed(exam.directory.path("postgresql.auto.conf")))
    add_replacement(exam, "postgresql.auto.conf", "is all zero", "",
                    "without the settings of ALTER SYSTEM");
  if (exam.found.flaws.size() > flaws_before) return false;

  exam.configuration = datadir::Configuration::load(exam.directory.root(), config_file);
  if (config_file.empty() && !exam.exists("postgresql.conf") && is_configured_inside(exam)) {
    replace_main("is missing");
    return false;
  }
  if (!exam.configuration.file().empty()) return true;
  exam.found.notes.emplace_back(
      "No postgresql.conf was found, so the configuration was not checked. The server needs one; "
      "--config-file names it.");
  return false;
}

void check_client_authentication(Examination& exam, bool has_configuration) {
  const std::string own = exam.directory.path("pg_hba.conf");
  std::string path = own;
  if (has_configuration) {
    path = exam.configuration.text("hba_file")
               .value_or(parent_path(exam.configuration.file()) + "/pg_hba.conf");
  } else if (!is_configured_inside(exam)) {
    return;
  }
  if (!path.starts_with('/')) return;  // it depends on where the server is started
  const auto bytes = read_file(path, kMostConfigurationBytes);
  const std::optional<std::string> fault =
      bytes ? datadir::fault_in_rules(as_text(*bytes)) : "is missing";
  if (!fault) return;
  if (path != own || (bytes && !all_zero(*bytes)))
    return exam.add({ProblemCode::configuration, fmt::format("{} {}", path, *fault)});
  add_replacement(exam, "pg_hba.conf", *fault,
                  "# Made by pgpvac-offline --repair.\nlocal all all peer\n",
                  "that lets in only this machine's users, each under their own name");
}

}  // namespace

void check_configuration(Examination& exam, const std::string& config_file) {
  try {
    const bool has_configuration = load_configuration(exam, config_file);
    check_client_authentication(exam, has_configuration);
    if (has_configuration) check_settings(exam);
  } catch (const Error& error) {
    const Failure& failure = error.failure();
    if (error.error_number() != 0 && failure.place == config_file)
      throw;  // the user has mistyped it
    if (error.error_number() == EACCES) {
      return exam.found.notes.push_back(
          fmt::format("{} cannot be read, so the configuration was not checked.", failure.place));
    }
    exam.add({ProblemCode::configuration, fmt::format("{}: {}", failure.place, failure.cause), "",
              Cure::none, Bars::writing});
  }
}

}  // namespace pgpvac::startup
