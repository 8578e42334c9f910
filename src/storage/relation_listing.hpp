// The cluster's relation files, found without the catalogs.
#pragma once

#include <string>
#include <vector>

#include "datadir/data_directory.hpp"

namespace pgpvac::storage {

struct Segment {
  std::string fork_path;
  std::uint32_t number = 0;
};

// Every segment of a main fork, of tables and indexes alike, in all databases and tablespaces.
// Temporary relations are left out. The order is the same each time.
std::vector<Segment> list_main_segments(const datadir::DataDirectory& directory);

}  // namespace pgpvac::storage
