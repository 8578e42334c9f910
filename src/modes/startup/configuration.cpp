// The configuration files: whether they are there and can be read, and whether the settings fit
// each other and the state in the data directory. Whether the server knows each setting and takes
// its value is not checked, because that depends on its build and its libraries.
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/names.hpp"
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

// What is wrong with a pg_hba.conf, as far as the start of each line tells. parse_hba_line, hba.c
std::optional<std::string> fault_in_rules(std::string_view text) {
  constexpr std::array<std::string_view, 9> kStarts = {
      "local",        "host",    "hostssl",           "hostnossl",  "hostgssenc",
      "hostnogssenc", "include", "include_if_exists", "include_dir"};
  std::istringstream lines{std::string(text)};
  bool has_rule = false;
  bool goes_on = false;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::erase(line, '\r');
    if (std::exchange(goes_on, line.ends_with('\\'))) continue;
    std::erase(line, '"');
    std::string start;
    std::istringstream(line.substr(0, line.find_first_of(std::string_view("#\\\0", 3)))) >> start;
    if (start.empty()) continue;
    if (!start.starts_with('@') && std::ranges::count(kStarts, start) == 0)
      return fmt::format("has no connection type in line {}", number);
    has_rule = true;
  }
  return has_rule ? std::nullopt : std::optional<std::string>("holds no rule");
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
  const std::optional<std::string> fault = bytes ? fault_in_rules(as_text(*bytes)) : "is missing";
  if (!fault) return;
  if (path != own || (bytes && !all_zero(*bytes)))
    return exam.add({ProblemCode::configuration, fmt::format("{} {}", path, *fault)});
  add_replacement(exam, "pg_hba.conf", *fault,
                  "# Made by pgpvac-offline --repair.\nlocal all all peer\n",
                  "that lets in only this machine's users, each under their own name");
}

class SettingsCheck {
 public:
  explicit SettingsCheck(Examination& exam) : exam_(exam), settings_(exam.configuration) {}

  void run() const {
    const Version& version = exam_.directory.version();
    require_at_least("max_prepared_transactions", 0, exam_.state.prepared_transactions,
                     "pg_twophase holds that many");
    require_at_least("max_replication_slots", 10, exam_.state.slots, "pg_replslot holds that many");
    const char* origins =
        version.limits_origins_apart() ? "max_active_replication_origins" : "max_replication_slots";
    // With room for none, the server does not look at their file.
    if (number(origins, 10) > 0)
      require_at_least(origins, 10, exam_.state.origins, "there are that many replication origins");
    check_wal_level();
    check_wal_sizes();
    check_recovery();
    check_certificate();
  }

 private:
  std::size_t number(const char* name, std::int64_t fallback) const {
    return static_cast<std::size_t>(settings_.integer(name, 0, INT_MAX).value_or(fallback));
  }
  bool is_on(const char* name) const {
    return ascii_lower(settings_.text(name).value_or("")) == "always" ||
           settings_.boolean(name).value_or(false);
  }

  // The last line of postgresql.auto.conf wins over all files.
  void advise(std::string message, const std::string& line) const {
    exam_.add({ProblemCode::configuration, std::move(message),
               fmt::format("Run: echo {} >> {}", catalog::for_shell(line),
                           catalog::for_shell(exam_.directory.path("postgresql.auto.conf")))});
  }

  void require_at_least(const char* name, std::int64_t fallback, std::size_t least,
                        std::string_view reason) const {
    if (number(name, fallback) >= least) return;
    advise(fmt::format("{} is {}, but must be at least {}: {}", name, number(name, fallback), least,
                       reason),
           fmt::format("{} = {}", name, least));
  }

  // PostmasterMain, postmaster.c, and RestoreSlotFromDisk, slot.c
  void check_wal_level() const {
    const std::string level = ascii_lower(settings_.text("wal_level").value_or("replica"));
    if (level != "logical" && exam_.state.logical_slots > 0)
      return advise(fmt::format("wal_level is {}, but there is a logical replication slot", level),
                    "wal_level = logical");
    if (level != "minimal") return;
    const char* needer = exam_.state.slots > 0               ? "a replication slot"
                         : is_on("archive_mode")             ? "archive_mode"
                         : is_on("summarize_wal")            ? "summarize_wal"
                         : number("max_wal_senders", 10) > 0 ? "max_wal_senders"
                                                             : nullptr;
    if (needer != nullptr)
      advise(fmt::format("wal_level is minimal, but {} needs more", needer), "wal_level = replica");
  }

  // ReadControlFile, xlog.c
  void check_wal_sizes() const {
    if (exam_.directory.control_is_guessed()) return;
    const std::int64_t least =
        std::int64_t{exam_.directory.control().wal_segment_bytes() >> 20} * 2;
    for (const auto& [name, fallback] : {std::pair{"min_wal_size", 80}, {"max_wal_size", 1024}}) {
      if (settings_.integer(name, 0, INT_MAX, datadir::Unit::megabytes).value_or(fallback) < least)
        advise(fmt::format("{} must be at least two WAL segments", name),
               fmt::format("{} = {}MB", name, least));
    }
  }

  // readRecoverySignalFile and validateRecoveryParameters, xlogrecovery.c, and
  // CheckRequiredParameterValues, xlog.c
  void check_recovery() const {
    if (exam_.exists("recovery.conf")) {
      exam_.add({ProblemCode::configuration,
                 "recovery.conf is there, and the server has refused that file since PostgreSQL 12",
                 "Move its settings to postgresql.conf, put standby.signal or recovery.signal in "
                 "its place, and remove it."});
    }
    if (!exam_.is_follower()) return;
    if (!exam_.exists("standby.signal") && settings_.text("restore_command").value_or("").empty()) {
      exam_.add(
          {ProblemCode::configuration, "recovery.signal is there, but restore_command is not set",
           "Set restore_command. If pg_wal holds all the WAL, restore_command = 'false' will do."});
    }
    if (!settings_.boolean("hot_standby").value_or(true) || exam_.directory.control_is_guessed())
      return;
    const Version& version = exam_.directory.version();
    const std::vector<StandbyLimit> defaults =
        ControlFile(ControlFile::default_data(version), version).standby_limits();
    const std::vector<StandbyLimit> needed = exam_.directory.control().standby_limits();
    for (std::size_t i = 0; i < needed.size(); ++i)
      require_at_least(needed[i].name, defaults[i].value, static_cast<std::size_t>(needed[i].value),
                       "the primary had that");
  }

  void check_certificate() const {
    if (!is_on("ssl")) return;
    for (const auto& [name, fallback] :
         {std::pair{"ssl_cert_file", "server.crt"}, {"ssl_key_file", "server.key"}}) {
      const std::string file = settings_.text(name).value_or(fallback);
      // An absolute path may be a container's, and lead nowhere outside it.
      if (!file.starts_with('/') && !exam_.exists(file))
        exam_.add({ProblemCode::configuration,
                   fmt::format("ssl is on, but its {} is missing", file),
                   "Restore that file, or set ssl = off."});
    }
  }

  Examination& exam_;
  const datadir::Configuration& settings_;
};

}  // namespace

void check_configuration(Examination& exam, const std::string& config_file) {
  try {
    const bool has_configuration = load_configuration(exam, config_file);
    check_client_authentication(exam, has_configuration);
    if (has_configuration) SettingsCheck(exam).run();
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
