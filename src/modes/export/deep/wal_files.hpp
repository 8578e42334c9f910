// Every WAL page that pg_wal still holds, whatever pg_control and the files' names say.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "datadir/data_directory.hpp"
#include "format/page.hpp"

namespace pgpvac::row_export::deep {

struct WalFiles {
  std::uint64_t bytes = 0;            // of the pages that were visited
  std::vector<std::string> left_out;  // a file's name, and why it was not read to its end
};

// Visits the pages timeline by timeline, and within each from the oldest to the newest.
WalFiles for_each_wal_page(const datadir::DataDirectory& directory,
                           const std::function<void()>& poll,
                           const std::function<void(PageView)>& visit);

}  // namespace pgpvac::row_export::deep
