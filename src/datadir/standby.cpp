#include "datadir/standby.hpp"

#include "base/file.hpp"
#include "datadir/configuration_files.hpp"

namespace pgpvac::datadir {

const char* recovery_file(const Version& version) {
  return version.has_signal_files() ? kRecoverySignal : kRecoveryConf;
}

bool is_being_promoted(const DataDirectory& directory) {
  const auto file =
      read_file(directory.path(recovery_file(directory.version())), std::size_t{1} << 20);
  return file && as_text(*file).find(kPromotionLine) != std::string_view::npos;
}

const char* own_recovery_conf(const DataDirectory& directory) {
  return is_being_promoted(directory) || !is_follower(directory) ? kSavedRecoveryConf
                                                                 : kRecoveryConf;
}

bool is_follower(const DataDirectory& directory) {
  return path_exists(directory.path(recovery_file(directory.version()))) ||
         (directory.version().has_signal_files() && path_exists(directory.path(kStandbySignal)));
}

bool is_standby(const DataDirectory& directory) {
  const ClusterState state = directory.control().state();
  return state == ClusterState::shut_down_in_recovery ||
         state == ClusterState::in_archive_recovery || is_follower(directory);
}

bool is_restore(const DataDirectory& directory) {
  if (!is_follower(directory) || is_being_promoted(directory)) return false;
  return directory.version().has_signal_files()
             ? !path_exists(directory.path(kStandbySignal))
             : !recovery_settings_of(directory, {}).boolean("standby_mode").value_or(false);
}

Configuration recovery_settings_of(const DataDirectory& directory,
                                   const Configuration& configuration) {
  if (directory.version().has_signal_files()) return configuration;
  Configuration settings;
  const std::string file = directory.path(own_recovery_conf(directory));
  if (!path_exists(file)) return settings;
  read_configuration(
      file, [&](const Assignment& line) { settings.set(line.name, line.value, line.place); });
  return settings;
}

}  // namespace pgpvac::datadir
