// Telling a copy of a data directory from the original, whose links it has inherited.
//
// The original is the directory in which the server last started. The evidence is what that start
// left behind, and this tool changes none of it, so the answer is the same after any of its runs.
#pragma once

#include <optional>
#include <string>

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::datadir {

struct Provenance {
  // Where the server last started, if that is on record. It may be relative.
  std::string origin;
  // It has been copied or moved since then.
  bool is_copy = false;
  // False for a base backup, which has no postmaster.opts.
  bool knows_last_start = false;

  static Provenance of(const std::string& root, const Configuration& configuration);

  // Whether that link may have come with the copy, and so lead where the original's does.
  bool may_have_inherited(const std::string& link) const;

  // A filesystem snapshot keeps all file times, so it can be told from the original only if the
  // original's absolute path is on record.
  bool may_be_snapshot() const { return !origin.starts_with('/'); }
};

// A file of this cluster in that tablespace that was written after the cluster had shut down, and
// so by another cluster that shares the tablespace.
std::optional<std::string> file_newer_than_shutdown(const DataDirectory& directory,
                                                    const std::string& tablespace);

// The folder in a tablespace that holds this major's databases: TABLESPACE_VERSION_DIRECTORY.
std::string version_folder(const std::string& tablespace, const Version& version);

}  // namespace pgpvac::datadir
