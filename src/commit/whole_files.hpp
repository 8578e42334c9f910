// Replacing small files that no WAL protects, so that a crash leaves each wholly old or wholly new.
#pragma once

#include "commit/disk.hpp"

namespace pgpvac::commit {

struct WholeFile {
  std::string path;
  std::string draft_path;  // in the same folder; a crash may leave this file behind
  Bytes bytes;
};

// All drafts are durable before the first is renamed, so a full disk replaces no file. After an
// Error the drafts are removed again, as far as that works.
void replace_whole_files(Disk& disk, std::span<const WholeFile> files);

}  // namespace pgpvac::commit
