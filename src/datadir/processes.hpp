// The processes that /proc shows, as far as they bear on who uses a data directory.
#pragma once

#include <optional>
#include <string>

namespace pgpvac::datadir {

// Every process of a server has the data directory as its working directory. The PIDs here
// are those of this process's PID namespace.
struct ProcessSearch {
  // A postgres with that working directory. Of several, the one that the lock file names.
  std::optional<int> server;
  // A process that has the lock file's PID in its own namespace, and that may be the server. Either
  // it has that working directory but is not named postgres, or its working directory is hidden.
  std::optional<int> suspect;
  // Whether every process of this machine was seen. From inside a container, the others' are not.
  bool complete = false;
};

ProcessSearch search_processes(const std::string& root, int pid_in_lock_file);

}  // namespace pgpvac::datadir
