#include "datadir/file_listing.hpp"

#include <algorithm>

#include "base/file.hpp"

namespace pgpvac::datadir {

void FileListing::add_folder(const std::string& folder) {
  const auto [entry, is_new] = folders_.try_emplace(folder);
  if (!is_new) return;
  for (const std::string& name : list_directory(folder))
    entry->second.push_back(std::hash<std::string_view>{}(name));
  std::ranges::sort(entry->second);
}

bool FileListing::may_hold(std::string_view path) const {
  const std::size_t slash = path.rfind('/');
  const auto folder = folders_.find(path.substr(0, slash));
  return folder == folders_.end() ||
         std::ranges::binary_search(folder->second,
                                    std::hash<std::string_view>{}(path.substr(slash + 1)));
}

}  // namespace pgpvac::datadir
