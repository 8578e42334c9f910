// The settings that say how much WAL a server keeps, in bytes. Their names and units vary by major.
// A value of the wrong type is an Error.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::datadir {

std::uint64_t min_wal_size(const DataDirectory& directory, const Configuration& configuration);
std::uint64_t max_wal_size(const DataDirectory& directory, const Configuration& configuration);

// wal_keep_size, or wal_keep_segments.
std::uint64_t wal_keep_size(const DataDirectory& directory, const Configuration& configuration);

}  // namespace pgpvac::datadir
