#include "storage/file_listing.hpp"

#include <algorithm>

#include "base/file.hpp"

namespace pgpvac::storage {
namespace {

bool has_suffix(std::string_view name) {
  return std::ranges::any_of(name, [](char letter) { return letter == '_' || letter == '.'; });
}

}  // namespace

void FileListing::add_folder(const std::string& folder) {
  const auto [entry, is_new] = folders_.try_emplace(folder);
  if (!is_new) return;
  std::vector<std::string>& names = entry->second;
  for_each_name(folder, [&](std::string_view name) {
    if (has_suffix(name)) names.emplace_back(name);
  });
  std::ranges::sort(names);
}

bool FileListing::may_hold(std::string_view path) const {
  const std::size_t slash = path.rfind('/');
  const std::string_view name = path.substr(slash + 1);
  if (!has_suffix(name)) return true;
  const auto folder = folders_.find(path.substr(0, slash));
  return folder == folders_.end() ||
         std::binary_search(folder->second.begin(), folder->second.end(), name);
}

}  // namespace pgpvac::storage
