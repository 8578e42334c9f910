// Which files some folders held when they were listed. With thousands of small relations, asking
// the kernel for each map and segment that is not there takes longer than vacuuming them.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace pgpvac::storage {

class FileListing {
 public:
  void add_folder(const std::string& folder);
  // False only for a map or a later segment, whose folder was listed without it.
  bool may_hold(std::string_view path) const;

 private:
  // Sorted.
  std::map<std::string, std::vector<std::string>, std::less<>> folders_;
};

}  // namespace pgpvac::storage
