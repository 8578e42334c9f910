// Whether the settings fit each other, and the state in the data directory. Whether the server
// knows each setting and takes its value is not checked, because that depends on its build and its
// libraries.
#include <fmt/core.h>

#include <climits>

#include "base/text.hpp"
#include "catalog/names.hpp"
#include "datadir/wal_sizes.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {
namespace {

class SettingsCheck {
 public:
  explicit SettingsCheck(Examination& exam) : exam_(exam), settings_(exam.configuration) {}

  void run() const {
    const Version& version = exam_.directory.version();
    require_at_least("max_prepared_transactions", 0, exam_.state.prepared_transactions,
                     "pg_twophase holds that many");
    require_at_least("max_replication_slots", default_limit(), exam_.state.slots,
                     "pg_replslot holds that many");
    const char* origins =
        version.limits_origins_apart() ? "max_active_replication_origins" : "max_replication_slots";
    // With room for none, the server does not look at their file.
    if (number(origins, default_limit()) > 0)
      require_at_least(origins, default_limit(), exam_.state.origins,
                       "there are that many replication origins");
    check_wal_level();
    check_wal_sizes();
    check_recovery();
    check_certificate();
  }

 private:
  std::size_t number(const char* name, std::int64_t fallback) const {
    return static_cast<std::size_t>(settings_.integer(name, 0, INT_MAX).value_or(fallback));
  }
  bool replicates_by_default() const { return exam_.directory.version().replicates_by_default(); }
  // Of slots, origins and WAL senders.
  std::int64_t default_limit() const { return replicates_by_default() ? 10 : 0; }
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
    const std::string level = ascii_lower(
        settings_.text("wal_level").value_or(replicates_by_default() ? "replica" : "minimal"));
    if (level != "logical" && exam_.state.logical_slots > 0)
      return advise(fmt::format("wal_level is {}, but there is a logical replication slot", level),
                    "wal_level = logical");
    if (level != "minimal") return;
    const char* needer = exam_.state.slots > 0                            ? "a replication slot"
                         : is_on("archive_mode")                          ? "archive_mode"
                         : is_on("summarize_wal")                         ? "summarize_wal"
                         : number("max_wal_senders", default_limit()) > 0 ? "max_wal_senders"
                                                                          : nullptr;
    if (needer != nullptr)
      advise(fmt::format("wal_level is minimal, but {} needs more", needer), "wal_level = replica");
  }

  // ReadControlFile, xlog.c
  void check_wal_sizes() const {
    if (exam_.directory.control_is_guessed() ||
        !exam_.directory.version().wants_wal_sizes_of_two_segments())
      return;
    const std::uint64_t least = std::uint64_t{exam_.directory.control().wal_segment_bytes()} * 2;
    for (const auto& [name, bytes] :
         {std::pair{"min_wal_size", datadir::min_wal_size(exam_.directory, settings_)},
          {"max_wal_size", datadir::max_wal_size(exam_.directory, settings_)}}) {
      if (bytes < least)
        advise(fmt::format("{} must be at least two WAL segments", name),
               fmt::format("{} = {}MB", name, least >> 20));
    }
  }

  // readRecoverySignalFile and validateRecoveryParameters, xlogrecovery.c, and
  // CheckRequiredParameterValues, xlog.c
  void check_recovery() const {
    const Version& version = exam_.directory.version();
    if (version.has_signal_files() && exam_.exists(datadir::kRecoveryConf)) {
      exam_.add({ProblemCode::configuration,
                 "recovery.conf is there, and the server has refused that file since PostgreSQL 12",
                 "Move its settings to postgresql.conf, put standby.signal or recovery.signal in "
                 "its place, and remove it."});
    }
    if (!exam_.is_follower()) return;
    const datadir::Configuration recovery =
        datadir::recovery_settings_of(exam_.directory, settings_);
    // The signal of an interrupted --promote would stop the server in the same way.
    const bool ends = version.has_signal_files() ? !exam_.exists(datadir::kStandbySignal)
                                                 : datadir::is_restore(exam_.directory);
    if (ends && recovery.text("restore_command").value_or("").empty()) {
      exam_.add(
          {ProblemCode::configuration,
           fmt::format("{} is there, but restore_command is not set",
                       datadir::recovery_file(version)),
           "Set restore_command. If pg_wal holds all the WAL, restore_command = 'false' will do."});
    }
    if (!settings_.boolean("hot_standby").value_or(replicates_by_default()) ||
        exam_.directory.control_is_guessed())
      return;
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

void check_settings(Examination& exam) {
  SettingsCheck(exam).run();
}

}  // namespace pgpvac::startup
