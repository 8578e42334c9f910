// Overwriting a file takes no new disk space, as a rule. This finds the exceptions.
#pragma once

#include <cstdint>
#include <string>

namespace pgpvac {

// The new space that overwriting all of a file would take. It is the sum of
//  - its holes,
//  - on XFS, the extents that it shares with a reflinked copy, and
//  - on Btrfs, all of it. Btrfs frees an old extent only once every byte of it is replaced. Only a
//    file with the attribute C is written in place, and then counts as on XFS.
// Zero for a missing file, and on filesystems that do not tell.
std::uint64_t space_to_overwrite(const std::string& path);

}  // namespace pgpvac
