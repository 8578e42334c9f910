// Holds up a server that starts in another container, where no lock of this tool's means anything.
//
// A starting server rewrites postmaster.opts after it has taken the lock file, and before it starts
// the process that recovers. A lease on that file makes it wait there, until this process and its
// workers have closed the file. Where there is no such file, or no lease is granted, the server
// is not held up.
#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace pgpvac::datadir {

class StartBarrier {
 public:
  explicit StartBarrier(std::string root);

  // Whether a server has begun to start. The kernel breaks the lease after lease-break-time, so
  // the caller must then stop writing.
  //
  // Any other writer is let through, and a later call closes the barrier behind it. The postgres
  // that recovers is such a writer: it opens every file of the directory to sync it.
  bool has_server_come() const;

 private:
  std::string root_;
  std::optional<File> leased_;
};

}  // namespace pgpvac::datadir
