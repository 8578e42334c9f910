// Whether a data directory is set up to replay another cluster's WAL, and with which settings.
//
// From 12 on, a signal file asks for that, and the settings are among all the others. Before that,
// recovery.conf does both jobs.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::datadir {

inline constexpr const char* kStandbySignal = "standby.signal";
// With this file alone, a server replays what there is, and then starts a new timeline.
inline constexpr const char* kRecoverySignal = "recovery.signal";
inline constexpr const char* kRecoveryConf = "recovery.conf";
// What recovery.conf held before --promote put its own in that place.
inline constexpr const char* kSavedRecoveryConf = "recovery.conf.pgpvac-offline";

// The first line of the file with which --promote asks for the end of a recovery, by which a rerun
// knows its own. In recovery.conf it is a comment.
inline constexpr std::string_view kPromotionLine =
    "pgpvac-offline --promote is running here, or was interrupted. Run it again.\n";

// The one of these files that asks for a recovery which ends: recovery.signal or recovery.conf.
const char* recovery_file(const Version& version);
// Whether that file is there, and this tool wrote it.
bool is_being_promoted(const DataDirectory& directory);

// The file with the user's own recovery settings, in a major without signal files. The server takes
// recovery.conf away some time before it has finished a promotion.
const char* own_recovery_conf(const DataDirectory& directory);

// Whether a start would get WAL from elsewhere too: from a primary, or from an archive.
bool is_follower(const DataDirectory& directory);
// Whether it follows, or pg_control says that it did when it last ran.
bool is_standby(const DataDirectory& directory);
// Whether someone has set it up to replay an archive to its end. A recovery.conf that the server
// would reject is an Error.
bool is_restore(const DataDirectory& directory);

// Where to look up restore_command and the like. `configuration` is the cluster's.
Configuration recovery_settings_of(const DataDirectory& directory,
                                   const Configuration& configuration);

}  // namespace pgpvac::datadir
