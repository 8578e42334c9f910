// The processes that /proc shows, as far as they bear on who uses a data directory.
#pragma once

#include <optional>
#include <string>

namespace pgpvac::datadir {

// Every process of a server has the data directory as its working directory. The numbers here
// count in this PID namespace.
struct ProcessSearch {
  // A postgres that works in the directory; the lock file's own, if that is among them.
  std::optional<int> server;
  // A process that has the lock file's number in its own namespace, and that may be the server: it
  // works in the directory under another name, or does not let us see where it works.
  std::optional<int> suspect;
  // Whether every process of this machine was seen. From inside a container, the others' are not.
  bool complete = false;
};

ProcessSearch search_processes(const std::string& root, int pid_in_lock_file);

}  // namespace pgpvac::datadir
