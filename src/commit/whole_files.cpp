#include "commit/whole_files.hpp"

#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"

namespace pgpvac::commit {

void replace_whole_files(Disk& disk, std::span<const WholeFile> files) {
  std::vector<std::string> drafts;
  std::set<std::string> folders;
  try {
    for (const WholeFile& file : files) {
      disk.remove(file.draft_path);  // a leftover may be longer, or have another mode
      drafts.push_back(file.draft_path);
      disk.write_at(file.draft_path, 0, file.bytes);
      folders.insert(parent_path(file.path));
    }
    disk.sync(drafts);
    for (const WholeFile& file : files) disk.rename(file.draft_path, file.path);
  } catch (const Error&) {
    try {
      disk.remove_all(drafts);
    } catch (const Error& further) {
      log::warn(further.what());
    }
    throw;
  }
  disk.sync(std::vector(folders.begin(), folders.end()));
}

}  // namespace pgpvac::commit
