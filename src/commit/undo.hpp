// UndoFile records all that a run overwrites (--undo-file), and Undo puts it back (--undo).
#pragma once

#include <map>
#include <memory>

#include "commit/journaling_disk.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::commit {

// An Error unless a new undo file can be made at `path`. Returns the path made absolute.
std::string vet_new_undo_file(const datadir::DataDirectory& directory, const std::string& path);

// A run's new undo file. Make it before forking.
class UndoFile {
 public:
  // Writes nothing. An Error as from vet_new_undo_file(). A system identifier is given by a run
  // that makes pg_control anew.
  UndoFile(const datadir::DataDirectory& directory, const std::string& path, std::uint64_t run_id,
           Disk& disk, std::optional<std::uint64_t> system_identifier = {});

  // Creates the file, and saves the control file in it.
  void begin();
  // The Disk through which the run must make all its changes. Seal it when the run ends.
  JournalingDisk& disk() { return journal_; }
  // Saves these files as they are, or that they do not exist, and seals the undo file. The caller
  // may then change them through any Disk. An Error, before any write, if they would not fit
  // or could not be put back.
  void preserve(std::span<const std::string> paths);
  // Deletes the undo file, for a run that has left the directory as it found it.
  void remove();

 private:
  const datadir::DataDirectory& directory_;
  std::string path_;
  Disk& own_disk_;
  JournalingDisk journal_;
  bool created_ = false;
};

class Undo {
 public:
  // What apply() writes into one file.
  struct Writes {
    std::uint64_t bytes = 0;
    std::uint64_t end = 0;  // the offset after the last of them
  };

  // Reads the whole file. An Error if it is damaged, belongs to another cluster, or if anything but
  // its own run has changed the directory since.
  Undo(const datadir::DataDirectory& directory, const std::string& path);

  // Every file that apply() changes or removes, by its path in the data directory.
  const std::map<std::string, Writes>& writes() const { return writes_; }

  // Servers are fenced out until the control file is restored, which happens last.
  void apply(Disk& disk);

 private:
  const datadir::DataDirectory& directory_;
  File file_;
  std::unique_ptr<JournalReader> journal_;
  std::optional<std::vector<std::byte>> original_control_;  // nothing if it was missing
  std::map<std::string, Writes> writes_;
};

}  // namespace pgpvac::commit
