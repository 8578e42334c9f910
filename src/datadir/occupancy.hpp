// Finding out whether anyone else uses a data directory. Nothing here writes.
//
// The IDs in a lock file mean nothing outside the namespaces of the server that wrote them, and
// an idle server may have no file open at all. So finding no server is not enough: a lock file
// counts as stale only where something proves it. docs/copies-and-recovery.md lists the proofs.
#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/lock_file.hpp"

namespace pgpvac::datadir {

// Keeps other copies of this tool out, in any container of this machine, for as long as a process
// has its descriptor: a forked worker, or the postgres that finishes a recovery.
class ToolLock {
 public:
  // Readers may share it.
  ToolLock(const std::string& root, bool to_write);

  int descriptor() const { return directory_.descriptor(); }

 private:
  File directory_;
};

// All that follows needs a ToolLock on `root`.

// Throws an Error if a server is seen to use the directory. If none is seen, but the lock file
// cannot be proven stale, returns the Error with which a run that writes must refuse.
std::optional<Error> refusal_unless_lock_is_stale(const std::string& root);
// An Error unless the lock file is missing or proven stale. Returns the stale one.
std::optional<LockFile> require_no_server(const std::string& root);

// An Error if a server is seen to use the directory, even if its lock file has been removed.
void require_no_sign_of_server(const std::string& root);

}  // namespace pgpvac::datadir
