// What a run's WAL means for the standbys and slots that must read it.
#pragma once

#include "commit/policy.hpp"
#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac {

// After the session, whose WAL is in the report. In a dry run the notes are predictions.
void add_wal_notes(Report& report, const datadir::DataDirectory& directory,
                   const datadir::Configuration& configuration, const commit::Policy& policy);

}  // namespace pgpvac
