// A data directory that has been recognised, and where things are in it.
#pragma once

#include <string>

#include "format/control_file.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac::datadir {

// The canonical path of the data directory that the user means: `given`, or the one that the
// configuration folder `given` names.
std::string locate(const std::string& given);

// If the process runs as root, it switches to the directory's owner and cannot switch back. Any
// other user who is not the owner gets an Error if `to_write` is set.
void become_owner(const std::string& root, bool to_write);

class DataDirectory {
 public:
  // Reads PG_VERSION and pg_control.
  explicit DataDirectory(std::string root);
  // As it would be with another pg_control.
  DataDirectory(std::string root, const ControlFile& control);
  // Goes on without PG_VERSION or pg_control where they are lost or damaged. It is still an Error
  // if nothing tells the major, or if the cluster is of a kind that is not supported.
  static DataDirectory open_what_remains(std::string root);

  const std::string& root() const { return root_; }
  const Version& version() const { return *version_; }
  // As it was when this object was made.
  const ControlFile& control() const { return control_; }
  // If so, control() is a stand-in for a file that is lost or damaged. Its state is that of a
  // crash, its checksums are guessed from a few pages, and its system identifier is the WAL's or
  // zero. Its counters and LSNs mean nothing.
  bool control_is_guessed() const { return control_is_guessed_; }

  std::string path(std::string_view relative) const;
  // Of pg_wal, whatever the major calls it, or of a file in it.
  std::string wal_path() const { return path(version_->wal_folder()); }
  std::string wal_path(std::string_view name) const { return path(in_wal(name)); }
  // The latter, relative to the root.
  std::string in_wal(std::string_view name) const;
  std::string database_path(Oid tablespace, Oid database) const;
  // The path of the fork's first segment file.
  std::string fork_path(RelFileLocator relation, Fork fork) const;

 private:
  std::string root_;
  const Version* version_;
  ControlFile control_;
  bool control_is_guessed_ = false;
};

std::string fork_path(std::string main_path, Fork fork);
std::string segment_path(std::string fork_path, std::uint32_t segment);

}  // namespace pgpvac::datadir
