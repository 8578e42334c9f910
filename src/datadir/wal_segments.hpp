// Reading pg_wal as a recovery does: each segment from the newest timeline that has it.
#pragma once

#include <set>

#include "base/file.hpp"
#include "datadir/data_directory.hpp"
#include "format/wal_reader.hpp"

namespace pgpvac::datadir {

std::string history_path(const DataDirectory& directory, std::uint32_t timeline);

class WalSegments {
 public:
  // For a recovery that aims at `timeline`, and so also reads its ancestors.
  WalSegments(const DataDirectory& directory, std::uint32_t timeline);
  WalSegments(const WalSegments&) = delete;
  WalSegments& operator=(const WalSegments&) = delete;

  const WalLayout& layout() const { return layout_; }
  // Like the server, it reads nothing of a segment whose first page is not this cluster's.
  bool read(Lsn page_start, Page& page);
  // The reader must not outlive this object.
  WalReader read_from(Lsn first_record);

 private:
  void open(std::uint64_t segment);

  std::string folder_;
  WalLayout layout_;
  std::set<std::uint32_t, std::greater<>> timelines_;  // newest first
  std::optional<std::uint64_t> segment_;
  std::optional<File> file_;
};

}  // namespace pgpvac::datadir
