// Reading pg_wal as a recovery does: each segment from the newest timeline that has it.
#pragma once

#include <map>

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
  // Nor does it read a page from after its timeline was left: a promotion recycles those segments
  // under the new timeline's names, and some keep their numbers.
  bool read(Lsn page_start, Page& page);
  // The reader must not outlive this object.
  WalReader read_from(Lsn first_record);

 private:
  void open(std::uint64_t segment);

  std::string folder_;
  WalLayout layout_;
  // Newest first, each with the place where it was left for the next.
  std::map<std::uint32_t, Lsn, std::greater<>> timelines_;
  std::optional<std::uint64_t> segment_;
  std::optional<File> file_;
};

}  // namespace pgpvac::datadir
