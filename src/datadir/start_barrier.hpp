// Holds up a server that starts in another container, where no lock of this tool's means anything.
//
// A starting server rewrites postmaster.opts after it has taken the lock file, and before it starts
// the process that recovers. A lease on that file makes it wait there, until this process and its
// workers have closed the file. Where there is no such file, or no lease is granted, it goes on.
#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace pgpvac::datadir {

class StartBarrier {
 public:
  explicit StartBarrier(const std::string& root);

  // Whether a server has come. The kernel lets it pass after a while, so all writing must end.
  bool is_reached() const;

 private:
  std::optional<File> leased_;
};

}  // namespace pgpvac::datadir
