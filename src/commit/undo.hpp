// --undo-file and --undo.
#pragma once

#include <memory>

#include "commit/journaling_disk.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::commit {

// An Error unless a new undo file can be made at `path`. Returns the path made absolute.
std::string vet_new_undo_file(const datadir::DataDirectory& directory, const std::string& path);

// The Disk through which a run must make all its changes. Seal it when the run ends.
std::unique_ptr<JournalingDisk> start_undo_file(const datadir::DataDirectory& directory,
                                                const std::string& path, std::uint64_t run_id,
                                                Disk& disk);

class Undo {
 public:
  // Reads the whole file. An Error unless it is whole and belongs to the directory as it is now.
  Undo(const datadir::DataDirectory& directory, const std::string& path);

  // Servers are fenced out until the control file is restored, which happens last.
  void apply(Disk& disk);

 private:
  const datadir::DataDirectory& directory_;
  File file_;
  std::unique_ptr<JournalReader> journal_;
  std::vector<std::byte> original_control_;
};

}  // namespace pgpvac::commit
