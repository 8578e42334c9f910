// Keeps servers out, by posing as one: in postmaster.pid, in a System V segment that forked
// workers stay attached to, and in the process title that Debian's pg_ctlcluster looks at.
//
// A server in another container sees none of these but the file, which it takes for stale and
// replaces. A StartBarrier holds it up until the run has noticed that, and has stopped writing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "datadir/lock_file.hpp"
#include "datadir/start_barrier.hpp"

namespace pgpvac::datadir {

class ServerLock {
 public:
  // Replaces a stale postmaster.pid. An Error if a server is or may be running. It needs a
  // ToolLock on `root`. `port` is the server's, if that derives the keys of its shared memory from
  // it.
  ServerLock(const std::string& root, bool sync, std::optional<std::uint16_t> port = {});
  ServerLock(const ServerLock&) = delete;
  ServerLock& operator=(const ServerLock&) = delete;
  ~ServerLock();

  // An Error if someone has removed or replaced the file.
  void verify() const;

 private:
  class Interlock;
  class ProcessTitle;

  bool held() const;

  std::string root_;
  std::string path_;
  // The stale lock file, if any. It must be examined before interlock_ is made, because that
  // replaces the dead server's segment, which is the proof that the file is stale.
  std::optional<LockFile> stale_;
  StartBarrier barrier_;
  std::unique_ptr<ProcessTitle> title_;
  std::unique_ptr<Interlock> interlock_;
  int descriptor_ = -1;  // kept open, so that the inode's number cannot be reused
  std::uint64_t inode_ = 0;
};

// The mode that the server gives to new files here.
unsigned file_mode(const std::string& root);

}  // namespace pgpvac::datadir
