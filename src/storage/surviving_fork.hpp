// What is left of a table's main fork. The server stops at the first segment that is missing or
// short. An export reads the later ones too.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "format/types.hpp"

namespace pgpvac::storage {

struct SurvivingFork {
  std::string path;  // of the first segment
  bool checksums = false;
  bool exists = false;
  // It starts at zero, unless `path` is a later segment that was given by itself.
  BlockRange blocks;
  std::vector<BlockRange> gaps;  // the blocks that are in no file, or in one that may not be read

  bool is_in_gap(BlockNumber block) const;
  std::string segment_path(BlockNumber block) const;
};

// It lists each folder once.
class ForkFinder {
 public:
  // The number of the last segment, by the name of the first.
  using Listing = std::map<std::string, std::uint32_t, std::less<>>;

  SurvivingFork find(const std::string& path, bool checksums);
  // For a file without its cluster. Its pages tell whether it has checksums, and which segment it
  // is.
  SurvivingFork find_alone(const std::string& path);
  // Empty if the folder cannot be listed.
  const Listing& list(const std::string& folder);

 private:
  std::map<std::string, Listing> folders_;
};

}  // namespace pgpvac::storage
