// The files that ask a standby's server to replay what it has, and then to become a primary.
//
// At every instant, some file says that the directory is no primary yet. Without one, a start would
// go on along the primary's timeline.
#pragma once

#include "commit/disk.hpp"
#include "run/recovery_command.hpp"

namespace pgpvac {

// The server of a major without signal files finds `settings` in recovery.conf.
void request_promotion(commit::Disk& disk, const datadir::DataDirectory& directory,
                       const ServerSettings& settings);
// For when that server has ended, with pg_control as it left that. If it has not done as asked, the
// directory is a standby again.
void withdraw_promotion_request(commit::Disk& disk, const datadir::DataDirectory& directory);

}  // namespace pgpvac
